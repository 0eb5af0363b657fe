//! Traces, and their CSV file.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::{Arrival, Inputs, PORTS, Packet, Port, Priority, Traffic};
use crate::model::{CsvRow, CsvTable, Error, Location, Result, Text, is_number};

/// The highest cycle number. Every JSON reader still holds it exactly.
pub const MAX_CYCLE: u64 = 1_000_000_000_000_000;
/// The maximum number of packets in a trace, and of cycles of traffic that one is generated from.
pub const MAX_PACKETS: usize = 500_000;

/// Each column with its highest value. The last one may be left out.
const COLUMNS: [(&str, u64); 6] = [
    ("cycle", MAX_CYCLE),
    ("input", PORTS as u64 - 1),
    ("route", Packet::MAX_ROUTE as u64),
    ("priority", 1),
    ("payload", Packet::MAX_PAYLOAD as u64),
    ("parity", 1),
];
const PARITY: usize = COLUMNS.len() - 1;
const EXPECTED_COLUMNS: &str = "a trace has the columns cycle,input,route,priority,payload and may have parity";

/// Packets by cycle and input, at most one for each pair.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    arrivals: Vec<Arrival>,
    pub(super) source: Location,
}

impl Trace {
    /// A trace of these packets, in any order.
    pub fn new(arrivals: impl IntoIterator<Item = Arrival>) -> Result<Self> {
        let source = Location::default();
        Self::from_rows(arrivals.into_iter().map(|arrival| Ok((arrival, &source))), source.clone())
    }

    /// Records random traffic.
    pub fn generate(traffic: &Traffic) -> Result<Self> {
        if traffic.cycles > MAX_PACKETS as u64 {
            return Err(Error::new(format!("a trace is made from at most {MAX_PACKETS} cycles of traffic")));
        }
        Self::new(traffic.inputs().flat_map(Inputs::arrivals))
    }

    /// Reads a CSV file, and tells `warn` of each column that it does not use.
    pub fn read(path: &Path, warn: impl FnMut(Error)) -> Result<Self> {
        Self::parse(&Text::read(path)?, warn)
    }

    /// As [`Self::read`], for a file in memory.
    pub fn parse(text: &Text, warn: impl FnMut(Error)) -> Result<Self> {
        // Three names tell a header from a title, and a row of numbers above the header is no title.
        let is_header = |row: &CsvRow| row.list_cells(0).filter_map(find_column).count() >= 3;
        let is_data = |row: &CsvRow| row.list_cells(0).filter(|cell| is_number(cell)).count() >= PARITY;
        let table = CsvTable::parse(text, MAX_PACKETS + 2, |row| usize::from(is_header(row) || is_data(row)))?;
        let source = text.at.clone();
        let Some((header, rows)) = table.rows.split_first().filter(|(header, _)| is_header(header)) else {
            let first = table.rows.first().map_or(source.line(1), |row| row.location.clone());
            return Err(first.error(format!("the header is missing; {EXPECTED_COLUMNS}")));
        };
        table.check_title_above_header(header)?;
        let layout = TraceColumns::new(header, warn)?;
        Self::from_rows(rows.iter().map(|row| Ok((layout.parse_arrival(row)?, &row.location))), source)
    }

    fn from_rows<'a>(rows: impl Iterator<Item = Result<(Arrival, &'a Location)>>, source: Location) -> Result<Self> {
        let mut sorted = BTreeMap::new();
        for row in rows {
            let (arrival @ Arrival { cycle, input, .. }, at) = row?;
            if cycle > MAX_CYCLE || input >= PORTS {
                return Err(at.error(format!("there is no input {input} in cycle {cycle}")));
            }
            if sorted.insert((cycle, input), arrival).is_some() {
                return Err(at.error(format!("input {input} has two packets in cycle {cycle}; it can take only one")));
            }
            if sorted.len() > MAX_PACKETS {
                return Err(at.too_large(format!("the trace has more than the limit of {MAX_PACKETS} packets")));
            }
        }
        Ok(Self { arrivals: sorted.into_values().collect(), source })
    }

    /// The packets, by cycle and then by input.
    pub fn arrivals(&self) -> &[Arrival] {
        &self.arrivals
    }

    /// The inputs of each cycle that has a packet, in order.
    pub fn inputs(&self) -> impl Iterator<Item = Inputs> {
        self.arrivals.chunk_by(|a, b| a.cycle == b.cycle).map(|arrivals| {
            let mut ports = [Port::IDLE; PORTS];
            arrivals.iter().for_each(|arrival| ports[arrival.input] = arrival.packet.into());
            Inputs { cycle: arrivals[0].cycle, ports }
        })
    }

    /// Writes a file that [`read`](Self::read) takes.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", COLUMNS.iter().map(|(name, _)| name).join(","))?;
        self.arrivals.iter().try_for_each(|Arrival { cycle, input, packet }| writeln!(out, "{cycle},{input},{packet}"))
    }
}

fn find_column(cell: &str) -> Option<usize> {
    COLUMNS.iter().position(|(name, _)| name.eq_ignore_ascii_case(cell))
}

/// A file's column index for each of [`COLUMNS`].
struct TraceColumns {
    positions: [Option<usize>; COLUMNS.len()],
    width: usize,
}

impl TraceColumns {
    fn new(header: &CsvRow, mut warn: impl FnMut(Error)) -> Result<Self> {
        let mut positions = [None; COLUMNS.len()];
        for (position, cell) in header.cells.iter().enumerate() {
            match find_column(cell) {
                Some(column) if positions[column].is_none() => positions[column] = Some(position),
                Some(_) => return Err(header.location.error(format!("the column {cell:?} is repeated"))),
                None => warn(header.location.error(format!("the column {cell:?} is ignored"))),
            }
        }
        if let Some(column) = positions[..PARITY].iter().position(Option::is_none) {
            return Err(header
                .location
                .error(format!("the column {} is missing; {EXPECTED_COLUMNS}", COLUMNS[column].0)));
        }
        Ok(Self { positions, width: header.cells.len() })
    }

    fn parse_arrival(&self, row: &CsvRow) -> Result<Arrival> {
        if row.cells.len() > self.width {
            let cause = format!("has {} cells, but the header has {}", row.cells.len(), self.width);
            return Err(row.location.error(cause));
        }
        let mut values = [None; COLUMNS.len()];
        for (column, &(name, max)) in COLUMNS.iter().enumerate() {
            let given =
                self.positions[column].filter(|&position| column != PARITY || !row.get_cell(position).is_empty());
            values[column] = given.map(|position| row.parse_integer(position, name, max)).transpose()?;
        }
        let [cycle, input, route, priority, payload, _] = values.map(Option::unwrap_or_default);
        let packet = Packet::new(route as u8, Priority::from_bit(priority == 1), payload as u8);
        let packet = values[PARITY].map_or(packet, |bit| packet.with_parity(bit == 1));
        Ok(Arrival { cycle, input: input as usize, packet })
    }
}
