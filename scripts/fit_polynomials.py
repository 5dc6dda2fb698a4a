"""Write the polynomials of src/simd: Chebyshev fits in 50 digits, rounded to doubles.

Needs mpmath. From the repository's root:

    python scripts/fit_polynomials.py | clang-format > src/simd/polynomials.h
    python scripts/fit_polynomials.py float | clang-format \\
        > src/simd/float_polynomials.h
"""

import sys

import mpmath as mp

mp.mp.dps = 50


def exp_rest(r):
    return mp.expm1(r) / r if r else mp.mpf(1)


def log_rest(z):
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z if z else mp.mpf(2) / 3


def sine(z):
    return mp.pi * mp.sincpi(mp.sqrt(z))


def cosine(z):
    return mp.cospi(mp.sqrt(z))


def mills(t):
    if t == 1:
        return mp.mpf(1)
    x = 4 * (1 + t) / (1 - t)
    return (x + 4) * mp.ncdf(-x) / mp.npdf(x)


def quantile(t):
    x = mp.sqrt(-mp.expm1(-t - 4))
    return mp.sqrt(2) * mp.erfinv(x) / x if x else mp.sqrt(mp.pi / 2)


def log_over(f):
    return mp.log1p(f) / f if f else mp.mpf(1)


def miss(p):
    return -log_over(-p) / mp.log(2)


FITS = [
    ("exp", "(exp(r) - 1) / r", exp_rest, -0.3466, 0.3466, 11),
    ("short_exp", "The same", exp_rest, -0.02167, 0.02167, 6),
    ("log", "(2 atanh(s) / s - 2) / z in z = s^2", log_rest, 0, 0.04, 8),
    ("sine", "sin(pi x) / x in z = x^2", sine, 0, 0.25, 9),
    ("cosine", "cos(pi x) in z = x^2", cosine, 0, 0.25, 9),
    ("mills", "(x + 4) Q(x) / phi(x) in t = (x - 4) / (x + 4)", mills, -1, 1, 24),
    ("quantile", "sqrt(2) erfinv(x) / x in t = -log(1 - x^2) - 4", quantile, -4, 4, 26),
]
FLOAT_FITS = [
    ("float_exp2", "2^r", lambda r: 2**r, -0.5, 0.5, 7),
    ("float_log", "log(1 + f) / f", log_over, -0.25, 0.5, 9),
    ("float_miss", "log2(1 - p) / p", miss, 0, 0.5, 10),
    ("float_quantile", "as quantile_polynomial", quantile, -4, 4, 12),
]


def main():
    print("/* Written by scripts/fit_polynomials.py. Coefficients run from the constant up. */")
    for_floats = sys.argv[1:] == ["float"]
    guard = "LT_SIMD_FLOAT_POLYNOMIALS_H" if for_floats else "LT_SIMD_POLYNOMIALS_H"
    print(f"#ifndef {guard}\n#define {guard}\n")
    for name, formula, function, low, high, terms in FLOAT_FITS if for_floats else FITS:
        fit, error = mp.chebyfit(function, [low, high], terms, error=True, asc=True)
        print(f"/* {formula}, on [{low}, {high}]; error {mp.nstr(error, 2)}. */")
        numbers = ", ".join(repr(float(c)) for c in fit)
        print(f"static const double {name}_polynomial[] = {{{numbers}}};\n")
    if not for_floats:
        powers = ", ".join(repr(float(mp.root(2**j, 16))) for j in range(16))
        print(f"/* 2^(j / 16). */\nstatic const double roots_of_two[] = {{{powers}}};\n")
    print("#endif")


if __name__ == "__main__":
    main()
