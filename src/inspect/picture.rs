//! The picture that a trace's `render` launches paint.

use skc_device::{Auditor, Memory, Outcome, Patch, Step, Tally, Violation};
use skc_kernels::layout::MAX_SIDE;
use skc_kernels::{Ledger, RENDER};

use crate::host::Image;

/// RGBA8 pixels with straight alpha. It has none until something is painted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Picture {
    /// Pixels across.
    pub width: u32,
    /// Row after row, red in the low byte.
    pub pixels: Vec<u32>,
}

impl From<&Image> for Picture {
    fn from(image: &Image) -> Self {
        Self {
            width: image.width(),
            pixels: image.pixels().iter().map(|&pixel| u32::from_le_bytes(pixel)).collect(),
        }
    }
}

impl Picture {
    /// If the launch is one of `render`, takes the pixels that it wrote from `source`, or else from itself.
    pub(super) fn paint(&mut self, outcome: &Outcome, written: &[Patch], source: Option<&[u32]>) {
        let Some(written) = painted(outcome, written) else { return };
        let [width, height, first_row] =
            ["width", "height", "first_row"].map(|name| outcome.scalar(name).min(MAX_SIDE) as usize);
        if (self.width as usize, self.pixels.len()) != (width, width * height) {
            *self = Self { width: width as u32, pixels: vec![0; width * height] };
        }
        let source = source.unwrap_or(outcome.words("pixels"));
        for at in written.indices() {
            self.pixels.get_mut(first_row * width + at).into_iter().for_each(|pixel| *pixel = source[at]);
        }
    }
}

fn painted<'a>(outcome: &Outcome, written: &'a [Patch]) -> Option<&'a Patch> {
    written.get(outcome.signature.position("pixels").filter(|_| *outcome.signature == RENDER.signature)?)
}

/// A ledger that also keeps the pixels which a device gave in a replay.
pub struct Camera<'a> {
    ledger: Ledger,
    picture: Option<&'a mut Picture>,
    /// The device's version of the latest launch's pixels.
    latest: Option<Vec<u32>>,
}

impl<'a> Camera<'a> {
    pub fn new(picture: Option<&'a mut Picture>) -> Self {
        Self { ledger: Ledger::default(), picture, latest: None }
    }
}

impl Auditor for Camera<'_> {
    fn check(&mut self, step: &Step) -> Result<(), Violation> {
        let is_wanted = self.picture.is_some() && painted(step.outcome, step.written).is_some();
        self.latest = is_wanted.then(|| step.outcome.words("pixels").to_vec());
        self.ledger.check(step)
    }

    fn advance(&mut self, step: &Step) -> Result<(), Violation> {
        // The recording tells which pixels are due, so that those which the device left out show too.
        if let (Some(picture), Some(latest)) = (&mut self.picture, self.latest.take()) {
            picture.paint(step.outcome, step.written, Some(&latest));
        }
        self.ledger.advance(step)
    }

    fn sweep(&mut self, memory: &dyn Memory, label: Option<&str>) -> Result<(), Violation> {
        self.ledger.sweep(memory, label)
    }

    fn field(&self, outcome: Option<&Outcome>, buffer: &str, word: usize) -> Option<String> {
        self.ledger.field(outcome, buffer, word)
    }

    fn tallies(&self) -> Vec<Tally> {
        self.ledger.tallies()
    }
}
