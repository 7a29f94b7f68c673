//! Turns compiled OpenCL C into one more kernel for the machine.
