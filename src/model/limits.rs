//! The sizes past which input is refused. docs/formats.md lists them for users.

/// Blocks, with each table counted by the parts that it needs at least. Memory grows with its square.
pub const MAX_BLOCKS: usize = 40_000;
/// Dependencies that no chain of others implies.
pub const MAX_ARCS: usize = 10_000_000;
/// Pairs of a block and an outsider, over all nests.
pub const MAX_NESTED_PAIRS: usize = 2_000_000;
/// Nodes in the dependency graph of a Tofino pipe.
pub const MAX_BUILD_TABLES: usize = 4_000;
/// Pairs of its tables that write one container, once for each container.
pub const MAX_CONFLICTS: usize = 500_000;
/// Resources of a chip.
pub const MAX_RESOURCES: usize = 64;
/// A demand or a limit.
pub const MAX_AMOUNT: u32 = 1_000_000_000;
/// A delay in cycles, or a power in milliwatts, in a chip file.
pub const MAX_COST: u32 = 10_000;
/// Stages of a chip with `latency.groups`.
pub const MAX_GROUPED_STAGES: u32 = 64;
/// Blocks of a program whose latency is minimised. Memory grows with its square.
pub const MAX_TIMED_BLOCKS: usize = 10_000;
/// A stage that a pin, a range or a fold names, and a lag.
pub const MAX_NAMED_STAGE: u32 = 10_000;
/// The sum of each block's longest explicit lag.
pub const MAX_SUM_OF_LAGS: u32 = 50_000;
/// A stage of a placement.
pub const MAX_STAGE: u32 = 1_000_000;
/// Entries of a table, or of a row of its memory.
pub const MAX_ENTRIES: u64 = 1_000_000_000;
/// Kinds of memory of one table, and partial rows of one kind.
pub const MAX_MEMORIES: usize = 64;
pub const MAX_PARTIAL_ROWS: usize = 63;
/// Parts that one table needs at least.
pub const MAX_PARTS: usize = 1_000;
/// Block-stage binaries of an exported model.
pub const MAX_EXPORTED_BINARIES: usize = 20_000_000;
/// All variables of an exported model.
pub const MAX_EXPORTED_COLUMNS: usize = 25_000_000;
/// The bytes that a BMv2 program comes to with its stacks, lists and actions written out wherever they are used.
pub const MAX_EXPANDED_BYTES: usize = 512 << 20;
/// Arrays whose users cannot share a stage, times blocks.
pub const MAX_OBSTACLE_WORK: usize = 1_000_000;
/// Rewrites that are priced, times the square of the blocks.
pub const MAX_REWRITE_WORK: usize = 20_000_000;
/// Pairs of blocks that `graph` lists, or in which `diff`'s programs differ.
pub const MAX_PAIRS: usize = 2_000_000;
/// Any input file.
pub const MAX_FILE_BYTES: u64 = 128 << 20;
