//! Reading and writing real files.

mod formats;
mod marks;
mod reading;
mod writing;
