// Dihedrals: functions of the torsion angle of four atoms. With the arms a, b and c from each atom to the next,
// phi = atan2(|b| a . (b x c), (a x b) . (b x c)), so that trans is pi.
//
// One force field may mix forms, so each type names its own in its first parameter:
//
//   TORSION_PERIODIC            E = k (1 + cos(n phi - phase)), for a whole n of either sign, or 0
//   TORSION_RYCKAERT_BELLEMANS  E = sum of C_n cos^n(phi - pi), for n from 0 to 5
//   TORSION_OPLS                E = sum of K_n / 2 (1 - (-1)^n cos(n phi)), for n from 1 to 4
//   TORSION_HARMONIC            E = k (phi - phase)^2, with the difference wrapped to within pi
//   TORSION_UNSIGNED_HARMONIC   E = k (|phi| - phase)^2, which is LAMMPS's harmonic improper
//
// Several interactions may have the same atoms. Where three atoms are in line, phi is taken as 0, with no force.
#pragma once

enum { TORSION_PERIODIC, TORSION_RYCKAERT_BELLEMANS, TORSION_OPLS, TORSION_HARMONIC, TORSION_UNSIGNED_HARMONIC };

enum { TORSION_FORM, TORSION_K, TORSION_PHASE, TORSION_MULTIPLICITY }; // the phase is in radians
enum { TORSION_SERIES = 1 };                                           // C_0 or K_1, and the others follow it

enum { MAX_MULTIPLICITY = 24 }; // of |n|

// Three atoms are in line if the sine of their angle is no more than this.
#define LEAST_TORSION_SINE 1e-5
