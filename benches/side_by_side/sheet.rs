//! Tables of measurements, and the ratios drawn from them.

use std::collections::BTreeSet;

use crate::Result;

/// Measurements by case and contender. Rows are printed as they come.
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Option<f64>>>,
    /// Why cells are empty.
    reasons: BTreeSet<String>,
}

impl Table {
    pub fn new(title: &str, columns: &[impl ToString]) -> Self {
        let columns = Vec::from_iter(columns.iter().map(ToString::to_string));
        println!(
            "\n{title}\n{:24}{}",
            "",
            String::from_iter(columns.iter().map(|name| format!("{name:>14}")))
        );
        Self { columns, rows: Vec::new(), reasons: BTreeSet::new() }
    }

    pub fn add(&mut self, case: &str, cells: impl IntoIterator<Item = Result<f64>>) {
        let row = Vec::from_iter(
            cells.into_iter().map(|cell| cell.map_err(|why| self.reasons.insert(why.to_string())).ok()),
        );
        let text = |cell: &Option<f64>| cell.map_or(format!("{:>14}", "-"), |value| format!("{value:14.3}"));
        println!("{case:24}{}", String::from_iter(row.iter().map(text)));
        self.rows.push(row);
    }

    /// The two columns' cells, in the rows that have both.
    fn pairs(&self, names: [&str; 2]) -> impl Iterator<Item = (f64, f64)> {
        let [a, b] = names.map(|name| self.columns.iter().position(|column| column == name));
        self.rows.iter().filter_map(move |row| row[a?].zip(row[b?]))
    }

    /// The geometric mean of one column over another.
    pub fn mean(&self, over: &str, under: &str) -> Option<f64> {
        let logs = Vec::from_iter(self.pairs([over, under]).map(|(a, b)| (a / b).ln()));
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    /// The least of those ratios.
    pub fn least(&self, over: &str, under: &str) -> Option<f64> {
        self.pairs([over, under]).map(|(a, b)| a / b).reduce(f64::min)
    }

    /// One column's sum over another's.
    pub fn total(&self, over: &str, under: &str) -> Option<f64> {
        self.pairs([over, under]).reduce(|(a, b), (c, d)| (a + c, b + d)).map(|(a, b)| a / b)
    }

    /// A column's greatest cell.
    pub fn most(&self, column: &str) -> Option<f64> {
        self.pairs([column; 2]).map(|(cell, _)| cell).reduce(f64::max)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.reasons.iter().for_each(|reason| println!("-: {reason}"));
    }
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    None,
}

/// The bottom lines.
#[derive(Default)]
pub struct Sheet(Vec<String>);

impl Sheet {
    pub fn add(&mut self, what: &str, figure: Option<f64>, goal: Goal) {
        let (goal, is_met) = match goal {
            Goal::AtLeast(goal) => (format!("at least {goal}"), figure.map(|figure| figure >= goal)),
            Goal::AtMost(goal) => (format!("at most {goal}"), figure.map(|figure| figure <= goal)),
            Goal::None => (String::new(), None),
        };
        let figure = figure.map_or("not measured".into(), |figure| format!("{figure:.2}"));
        let verdict = is_met.map_or("", |is_met| if is_met { "met" } else { "MISSED" });
        self.0.push(format!("{what:60}{figure:>13}  {goal:14} {verdict}"));
    }

    pub fn print(&self) {
        println!("\n{}", self.0.join("\n"));
    }
}
