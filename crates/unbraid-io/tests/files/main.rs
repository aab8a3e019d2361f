//! Reading and writing real files.

mod formats;
mod reading;
mod writing;
