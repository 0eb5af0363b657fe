//! The cost model: the work that each step of the solver is charged.
//!
//! Workers count work instead of measuring time, so that they pause and exchange states at the same points in every run.
//! A unit is about a nanosecond, and the coefficients are rough fits to profiles. An inaccurate one only shifts time
//! between workers, but any change can alter which optimal placement is found.

pub(crate) type Work = u64;

/// `terms` are pairs of a count and the cost of each.
#[inline]
fn sum_costs<const N: usize>(fixed: Work, terms: [(usize, Work); N]) -> Work {
    terms.iter().fold(fixed, |total, &(count, each)| total + count as Work * each)
}

macro_rules! costs {
    ($($name:ident($($count:ident * $each:expr),*) + $fixed:expr;)*) => {
        $(#[inline] pub(crate) fn $name($($count: usize),*) -> Work { sum_costs($fixed, [$(($count, $each)),*]) })*
    };
}

costs! {
    // Relaxations.
    build_relaxation(nodes * 100, links * 100) + 0;
    schedule_list(nodes * 25, links * 25) + 0;
    pad_instance(nodes * 10_000) + 0;

    // Lazy clause generation.
    build_search(variables * 300, links * 20) + 0;
    break_symmetry(nodes_times_links * 1) + 0;
    decide(variables * 2) + 0;
    propagate_event(differences * 2) + 40;
    scan_disjunctions(disjunctions * 4) + 0;
    count_terms(terms * 2) + 20;
    scan_watchers(watchers * 3) + 5;
    visit_clause(literals * 2) + 30;
    minimise_clause(steps * 3) + 0;
    analyse_conflict(bounds * 20) + 0;
    scan_users(users * 2) + 0;
    evict(users_in_stage * 4) + 30;
    update_part(resources * 8) + 10;
    limit_part(items * 10) + 80;
    gather_table(stages * 4, items * 15) + 10;
    gather_energy(items * 4) + 0;
    sort_energy(items * 12, stages * 6) + 200;
    find_edges(nodes * 12, tables * 40, premises * 2) + 200;
    check_intervals(sums * 3) + 0;
    reroute_flow(stages * 1) + 4;
    find_augmenting_path(stages * 4) + 40;
    scan_tableau(variables * 4) + 0;
    update_tableau(coefficient_pairs * 1) + 0;
    price_assignment(variables * 20) + 0;

    // Forward-backward improvement.
    justify(steps * 120, links * 6, probes * 25) + 2000;

    // The breakout method.
    step_breakout(scanned * 2, moves * 15) + 50;

    // Column generation.
    weigh_nodes(nodes * 10) + 1000;
    generate_patterns(sizes_cubed * 50) + 0;
    add_pattern(cell_octets * 2, lp_entries * 5) + 25_000;

    // Beam search.
    compute_dominators(nodes_times_links * 2) + 0;
    build_beam_context(nodes * 400, links * 20) + 0;
    move_item(links * 2, functions * 2) + 10;
    open_level(steps * 1, words * 2) + 60;
    follow_paths(edges * 3) + 20;
    offer_item() + 6;
    update_shared_load(users * 16) + 30;
    take_item(links * 4) + 30;
    score_load(couplings * 25) + 10;
    check_load(taken * 4, excluded * 2) + 10;
    scan_dominators(candidates * 2) + 0;
    store_state(words * 1) + 50;
    rank_states(states * 100, words * 2, pairs * 1) + 200;

    // Segments.
    extract_segment(nodes_and_links * 30, segment_nodes * 4000) + 0;
    raise_heads(nodes_times_functions * 400) + 0;
    justify_incumbent(nodes * 500, links * 20) + 0;

    // Branch, bound and remember.
    pop_state() + 400;
    push_state() + 150;
    find_state() + 20;
    sum_weights(weight_quads * 1) + 20;
    check_minimum() + 8;
    enumerate_line_loads(steps * 25) + 0;
    update_basis(entries * 1) + 10;
    price_columns(columns * 8) + 500;
    solve_knapsack(cell_pairs * 1) + 2000;
}
