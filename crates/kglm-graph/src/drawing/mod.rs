//! Boxes and arrows as SVG.

mod layout;
mod subjects;

use std::collections::HashMap;
use std::fmt::Write;

use layout::{Point, Size};

const FILLS: [&str; 8] = ["#dbeafe", "#fde9c8", "#d9f2df", "#f9dde3", "#e6defa", "#d5f1f2", "#f3f0c4", "#e5e7eb"];
/// Labels are wrapped at about this many characters, and cut after three lines.
const LINE_LENGTH: usize = 20;
const MAX_LINES: usize = 3;
const CHARACTER_WIDTH: f64 = 7.8;
const LINE_HEIGHT: f64 = 16.0;
const MARGIN: f64 = 24.0;

/// A small graph to be drawn. The same graph always gives the same picture.
#[derive(Default)]
pub struct Drawing {
    /// Each one's name and group.
    nodes: Vec<(String, Option<String>)>,
    edges: Vec<Arrow>,
}

#[non_exhaustive]
pub struct Arrow {
    ends: [usize; 2],
    pub label: String,
    /// From 0 to 1; it sets the thickness.
    pub weight: f64,
    pub directed: bool,
    pub dashed: bool,
}

/// Text as it may stand in an XML element or attribute.
pub fn xml_text(text: &str) -> String {
    let is_illegal = |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_illegal, " ")).into_owned()
}

impl Drawing {
    /// Gives the new node's number. Nodes of one group share a colour.
    pub fn node(&mut self, name: &str, group: Option<&str>) -> usize {
        self.nodes.push((name.to_owned(), group.map(str::to_owned)));
        self.nodes.len() - 1
    }

    /// `from` and `to` are numbers that [`node`](Self::node) gave.
    pub fn edge(&mut self, from: usize, to: usize) -> &mut Arrow {
        self.edges.push_mut(Arrow {
            ends: [from, to],
            label: String::new(),
            weight: 0.5,
            directed: true,
            dashed: false,
        })
    }

    /// Each node and edge is a group of the class `node` or `edge`, in the order in which they were added.
    pub fn svg(&self) -> String {
        let labels: Vec<_> = self.nodes.iter().map(|(name, _)| lines(name)).collect();
        let sizes: Vec<Size> = labels.iter().map(|lines| size(lines)).collect();
        let room = self
            .edges
            .iter()
            .flat_map(|edge| edge.label.lines())
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0)
            .min(24) as f64
            * 2.5;
        let centres = layout::place(&sizes, &self.edges.iter().map(|edge| edge.ends).collect::<Vec<_>>(), room);
        let mut groups: Vec<&str> = self.nodes.iter().filter_map(|(_, group)| group.as_deref()).collect();
        groups.sort_unstable();
        groups.dedup();
        let fill =
            |group: Option<&str>| FILLS[groups.iter().position(|own| Some(*own) == group).unwrap_or(0) % FILLS.len()];

        let (mut body, mut between) = (String::new(), HashMap::<_, usize>::new());
        for edge in &self.edges {
            let [a, b] = edge.ends;
            let earlier = between.entry((a.min(b), a.max(b))).or_default();
            body += &arrow(edge, edge.ends.map(|end| (centres[end], sizes[end])), *earlier);
            *earlier += 1;
        }
        for (((name, group), lines), (&[x, y], [w, h])) in
            self.nodes.iter().zip(&labels).zip(centres.iter().zip(&sizes))
        {
            let (name, fill, left, top) = (xml_text(name), fill(group.as_deref()), x - w / 2.0, y - h / 2.0);
            let _ = write!(
                body,
                r##"<g class="node" data-name="{name}"><title>{name}</title><rect x="{left:.0}" y="{top:.0}" width="{w:.0}" height="{h:.0}" rx="7" fill="{fill}" stroke="#64748b"/>"##
            );
            for (number, line) in (1..).zip(lines) {
                let _ = write!(
                    body,
                    r##"<text x="{x:.0}" y="{:.0}" fill="#111">{}</text>"##,
                    top + 1.0 + LINE_HEIGHT * f64::from(number),
                    xml_text(line)
                );
            }
            body += "</g>\n";
        }
        let reach = |axis: usize, side: f64| {
            let ends = centres.iter().zip(&sizes).map(|(centre, size)| side * centre[axis] + size[axis] / 2.0);
            side * (ends.fold(0.0, f64::max) + MARGIN + room)
        };
        let (left, top, mut bottom, mut x) = (reach(0, -1.0), reach(1, -1.0), reach(1, 1.0), reach(0, -1.0) + MARGIN);
        let width = reach(0, 1.0) - left;
        for (number, group) in groups.iter().enumerate() {
            let length = 36.0 + CHARACTER_WIDTH * group.chars().count() as f64;
            if number == 0 || x + length > left + width {
                (x, bottom) = (left + MARGIN, bottom + 22.0);
            }
            let _ = writeln!(
                body,
                r##"<rect x="{x:.0}" y="{:.0}" width="12" height="12" rx="3" fill="{}" stroke="#64748b"/><text class="caption" x="{:.0}" y="{:.0}" text-anchor="start" stroke-width="0">{}</text>"##,
                bottom - 22.0,
                fill(Some(group)),
                x + 18.0,
                bottom - 11.0,
                xml_text(group)
            );
            x += length;
        }
        let height = bottom - top;
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left:.0} {top:.0} {width:.0} {height:.0}" width="{width:.0}" height="{height:.0}" font-family="sans-serif" font-size="14" text-anchor="middle" color="#718096">
<rect class="paper" x="{left:.0}" y="{top:.0}" width="{width:.0}" height="{height:.0}" fill="white"/>
{body}</svg>
"##
        )
    }
}

fn lines(name: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (at, word) in name.lines().flat_map(|line| line.split_whitespace().enumerate()) {
        match lines.last_mut().filter(|_| at > 0) {
            Some(line) if line.chars().count() + word.chars().count() < LINE_LENGTH => line.extend([" ", word]),
            _ if word.chars().count() > 2 * LINE_LENGTH => {
                lines.push(word.chars().take(2 * LINE_LENGTH).chain(['…']).collect())
            }
            _ => lines.push(word.to_owned()),
        }
    }
    if lines.len() > MAX_LINES {
        lines.truncate(MAX_LINES);
        lines[MAX_LINES - 1].push('…');
    }
    lines
}

fn size(lines: &[String]) -> Size {
    let width = |line: &String| {
        line.chars()
            .map(|c| {
                if c.is_uppercase() {
                    1.25
                } else if c > '\u{2e7f}' {
                    1.8
                } else {
                    1.0
                }
            })
            .sum()
    };
    [16.0 + CHARACTER_WIDTH * lines.iter().map(width).fold(1.0, f64::max), 12.0 + LINE_HEIGHT * lines.len() as f64]
}

/// Further arrows between two boxes bend aside, in turn to the left and to the right.
fn arrow(edge: &Arrow, [(from, from_size), (to, to_size)]: [(Point, Size); 2], earlier: usize) -> String {
    let side = if earlier.is_multiple_of(2) == (edge.ends[0] < edge.ends[1]) { 1.0 } else { -1.0 };
    let ([dx, dy], _) = layout::heading(from, to);
    let bend = side * 36.0 * earlier.div_ceil(2) as f64;
    // Halfway between the rims, since halfway between the centres may lie inside a wide box.
    let [start, end] = [rim(from, from_size, to), rim(to, to_size, from)];
    let control = [start[0].midpoint(end[0]) - dy * bend, start[1].midpoint(end[1]) + dx * bend];
    let ([x1, y1], [x2, y2], [cx, cy]) = if edge.ends[0] == edge.ends[1] {
        let top = from[1] - from_size[1] / 2.0;
        ([from[0] - 14.0, top], [from[0] + 14.0, top], [from[0], top - 50.0])
    } else {
        (rim(from, from_size, control), rim(to, to_size, control), control)
    };
    let ([ux, uy], _) = layout::heading([cx, cy], [x2, y2]);
    let [bx, by] = if edge.directed { [x2 - 10.0 * ux, y2 - 10.0 * uy] } else { [x2, y2] };
    let path = format!("M{x1:.1} {y1:.1}Q{cx:.1} {cy:.1} {bx:.1} {by:.1}");
    let (thickness, dashes) = (0.6 + 2.0 * edge.weight.powi(2), if edge.dashed { "6 4" } else { "none" });
    // The wide, clear stroke is what a pointer hits.
    let mut svg = format!(
        r#"<g class="edge"><path d="{path}" fill="none" stroke="white" stroke-opacity="0" stroke-width="12"/><path d="{path}" fill="none" stroke="currentColor" stroke-width="{thickness:.1}" stroke-dasharray="{dashes}"/>"#
    );
    if edge.directed {
        let [wx, wy] = [-4.5 * uy, 4.5 * ux];
        let _ = write!(
            svg,
            r#"<path d="M{x2:.1} {y2:.1}L{:.1} {:.1} {:.1} {:.1}Z" fill="currentColor"/>"#,
            bx + wx,
            by + wy,
            bx - wx,
            by - wy
        );
    }
    let lines = edge.label.lines().count() as f64;
    for (number, line) in (0..).zip(edge.label.lines()) {
        // Several lines stand above a loop, and around the middle of any other arrow.
        let above = if edge.ends[0] == edge.ends[1] { lines + 0.3 } else { lines / 2.0 };
        let [x, y] =
            [(x1 + 2.0 * cx + x2) / 4.0, (y1 + 2.0 * cy + y2) / 4.0 + 10.0 + 13.0 * (f64::from(number) - above)];
        let _ = write!(
            svg,
            r##"<text class="caption" x="{x:.0}" y="{y:.0}" font-size="12" fill="#333" stroke="white" stroke-width="3" paint-order="stroke">{}</text>"##,
            xml_text(line)
        );
    }
    svg + "</g>\n"
}

/// Where the way from a box's centre to a point leaves the box.
fn rim(centre: Point, [width, height]: Size, towards: Point) -> Point {
    let ([dx, dy], _) = layout::heading(centre, towards);
    let reach = (width / dx.abs()).min(height / dy.abs()) / 2.0 + 1.0;
    [centre[0] + dx * reach, centre[1] + dy * reach]
}
