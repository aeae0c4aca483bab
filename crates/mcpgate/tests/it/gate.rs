//! The gate, and the config that it reads.

mod approval;
