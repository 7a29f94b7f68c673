//! OpenCL C on the model.

pub fn add(_: &mut crate::Suite) {}
