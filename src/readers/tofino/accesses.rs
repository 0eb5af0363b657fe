//! The names of the accesses that the Tofino chips in models/ have costs for.

pub(super) const REGISTER: &str = "register";
pub(super) const SELECTOR: &str = "selector";
pub(super) const SRAM_READ: &str = "sram_read";
/// Those of a counter, a meter, a register or a selector, whose smallest form has two map RAMs.
pub(super) const CELL_UPDATE: [(&str, u32); 4] =
    [(SRAM_READ, 1), ("sram_write", 1), ("map_ram_read", 2), ("map_ram_write", 1)];
