//! Demixing rules. Each lowers `J = sum_n w_n^H V_n w_n - 2 ln|det W|` from `W = I`, and sees only the covariances.
//!
//! Row n of W is the conjugate of `w_n`, and `a_n` is column n of `A = W^-1`.

pub(super) mod background;
mod ip;
mod ip2;
mod ipa;
mod iss;

use super::Covariances;
use crate::simd::{ComplexLanes, vectorised};

/// How the demixing matrices are updated in each iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// Iterative projection (Ono 2011): one source at a time. The rule of the original AuxIVA and ILRMA.
    Ip,
    /// Pairwise iterative projection (Ono 2018): two sources at a time. Converges in the least time.
    #[default]
    Ip2,
    /// Iterative source steering (Scheibler and Ono 2020): rank-one steps, with no matrix inverse. It needs as many
    /// sources as channels.
    Iss,
    /// Iterative projection with adjustment (Scheibler 2021): replaces one source's row and steers all others along it.
    /// With three or more sources it needs the fewest iterations, but each costs more.
    Ipa,
}

impl Update {
    /// Writes the matrix that one sweep over the sources gives, row by row.
    pub(crate) fn sweep(self, v: &Covariances, out: &mut [ComplexLanes]) {
        // For one source, the joint rules are plain projection.
        match if v.sources() == 1 { Self::Ip } else { self } {
            Self::Ipa => vectorised!(simd, CAP = v.channels() => ipa::sweep::<_, CAP>(simd, v, out)),
            Self::Ip => vectorised!(simd, CAP = v.channels() => ip::sweep::<_, CAP>(simd, v, out)),
            Self::Ip2 => vectorised!(simd, CAP = v.channels() => ip2::sweep::<_, CAP>(simd, v, out)),
            Self::Iss => vectorised!(simd, CAP = v.channels() => iss::sweep::<_, CAP>(simd, v, out)),
        }
    }
}
