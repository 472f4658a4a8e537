# UNITS: metal
# Silicon: F. H. Stillinger and T. A. Weber, Phys. Rev. B 31, 5262 (1985). Its epsilon is 50 kcal/mol.
#
# i j  k  epsilon sigma  a   lambda gamma costheta0       A           B            p q tol
Si  Si Si 2.1682  2.0951 1.8 21     1.2   -0.333333333333 7.049556277 0.6022245584 4 0 0
