//! A sweep as an SVG picture.

use std::error::Error;
use std::io::{self, Write};

use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Scheduler, SimulationReport, Sweep, Traffic};

const SIZE: (u32, u32) = (1080, 380);
const FONT: &str = "sans-serif";
/// One for each scheduler, and apart for colour-blind readers too.
const COLOURS: [RGBColor; 2] = [RGBColor(213, 94, 0), RGBColor(0, 114, 178)];

struct Panel {
    title: &'static str,
    unit: &'static str,
    value: fn(&SimulationReport) -> Option<f64>,
}

const PANELS: [Panel; 3] = [
    Panel { title: "Throughput", unit: "packets per output and cycle", value: |report| Some(report.throughput) },
    Panel { title: "Mean latency, high priority", unit: "data cycles", value: |report| report.latency.high.mean },
    Panel { title: "Mean latency, low priority", unit: "data cycles", value: |report| report.latency.low.mean },
];

type DrawResult = Result<(), Box<dyn Error + Send + Sync>>;

impl Sweep {
    /// Plots throughput and both latencies against the offered load.
    pub fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area()).map_err(io::Error::other)?;
        out.write_all(svg.as_bytes())
    }

    fn draw(&self, page: DrawingArea<SVGBackend, Shift>) -> DrawResult {
        let Traffic { pattern, cycles, high, seed, .. } = self.traffic;
        let title =
            format!("{pattern} traffic, {:.0}% high priority, {cycles} cycles a point, seed {seed}", high * 100.0);
        page.fill(&WHITE)?;
        let areas = page.margin(8, 0, 0, 0).titled(&title, (FONT, 20))?.split_evenly((1, PANELS.len()));
        PANELS.iter().zip(&areas).try_for_each(|(panel, area)| self.draw_panel(panel, area))?;
        Ok(page.present()?)
    }

    fn draw_panel(&self, panel: &Panel, area: &DrawingArea<SVGBackend, Shift>) -> DrawResult {
        let curves = Scheduler::ALL.map(|scheduler| {
            let points = self.points.iter().filter(|point| point.report.scheduler == scheduler);
            points.filter_map(|point| Some((point.load, (panel.value)(&point.report)?))).collect::<Vec<_>>()
        });
        let top = curves.iter().flatten().map(|&(_, value)| value * 1.05).fold(1.0, f64::max);
        let mut chart = ChartBuilder::on(area)
            .caption(panel.title, (FONT, 18))
            .margin(14)
            .x_label_area_size(40)
            .y_label_area_size(50)
            .build_cartesian_2d(0.0..1.0, 0.0..top)?;
        chart
            .configure_mesh()
            .x_desc("offered load")
            .y_desc(panel.unit)
            .x_labels(6)
            .y_labels(8)
            .label_style((FONT, 15))
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .draw()?;
        for ((scheduler, curve), colour) in Scheduler::ALL.into_iter().zip(curves).zip(COLOURS) {
            let style = colour.filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(curve, style).point_size(2))?
                .label(scheduler.to_string())
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        Ok(chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font((FONT, 15)).draw()?)
    }
}
