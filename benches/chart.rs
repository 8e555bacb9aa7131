//! Draws each time that has a target as its ratio to the peer's, on a logarithmic scale.

use crate::report::Row;

const LINE: usize = 22;
/// Where the ratio 1 stands, and the width of a factor of ten.
const LEVEL: f64 = 740.0;
const DECADE: f64 = 160.0;

pub fn svg<'a>(rows: impl Iterator<Item = &'a Row>) -> String {
    let rows = rows.filter(|row| row.unit == "s").filter_map(|row| Some((row, row.ratio()?, row.target?)));
    let x = |ratio: f64| LEVEL + ratio.clamp(0.03, 10.0).log10() * DECADE;
    let (mut shapes, mut y) = (String::new(), 50);
    for (row, ratio, target) in rows {
        let peer = row.peer.as_ref().map_or("", |(name, _)| name);
        let label = format!("{} ÷ {peer}", row.work).replace('`', "").replace('&', "&amp;").replace('<', "&lt;");
        let (left, width) = (x(ratio).min(LEVEL), (x(ratio) - LEVEL).abs().max(1.0));
        let (colour, tick, text) = (if row.misses() { "#d9730d" } else { "#2a7ab9" }, x(target), y + 12);
        shapes += &format!(
            "<text x='480' y='{text}' text-anchor='end'>{label}</text><text x='930' y='{text}'>{ratio:.2}</text>\
             <rect x='{left:.0}' y='{}' width='{width:.0}' height='12' fill='{colour}'/>\
             <rect x='{tick:.0}' y='{y}' width='2' height='16'/>\n",
            y + 2
        );
        y += LINE;
    }
    let grid = [0.1, 0.3, 1.0, 3.0, 10.0].map(|ratio| {
        format!(
            "<path d='M{0:.0} 44V{y}' stroke='#ccc'/><text x='{0:.0}' y='40' text-anchor='middle'>{ratio}</text>",
            x(ratio)
        )
    });
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 980 {}' font-family='sans-serif' font-size='12' fill='#222'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='10' y='18'>neuron-store's time ÷ the peer's. Left is faster; the black tick is the target; orange misses it.</text>\n\
         {}\n{shapes}</svg>\n",
        y + 10,
        grid.concat()
    )
}
