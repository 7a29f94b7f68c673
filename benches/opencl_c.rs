//! OpenCL C on the model, beside Oclgrind.

fn main() {}
