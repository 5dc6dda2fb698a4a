/* Both directions multiply by the leading 128 bits of a power of ten. Writing is R. Giulietti's
 * Schubfach method. Reading is that of M. Eisel and D. Lemire, and leaves to strtod the few numbers
 * that the product does not settle. */
#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are handled eight to a word");

__extension__ typedef unsigned __int128 uint128;

enum { LOWEST_POWER = -326, HIGHEST_POWER = 324, HIGHEST_EXACT_POWER = 55, LIMBS = 32 };
static const uint64_t hidden_bit = UINT64_C(1) << 52;
static const uint64_t eight_zeros = 0x3030303030303030;

/* floor(10^k 2^(127 - floor(log2 10^k))), at k - LOWEST_POWER. */
static uint128 powers_of_ten[HIGHEST_POWER - LOWEST_POWER + 1];
static locale_t plain_locale;

static uint128 leading_bits(const uint32_t *limbs)
{
    size_t top = LIMBS - 1;
    while (!limbs[top])
        top--;
    uint128 bits = 0;
    for (size_t i = 0; i < 4; i++)
        bits = bits << 32 | limbs[top - i];
    int shift = __builtin_clz(limbs[top]);
    return bits << shift | (uint64_t)limbs[top - 4] << shift >> 32;
}

/* 10^k has the bits of 5^k, which long multiplication and division give exactly. */
__attribute__((constructor)) static void prepare(void)
{
    uint32_t product[LIMBS] = {[4] = 1}, quotient[LIMBS] = {[LIMBS - 1] = 1U << 31};
    for (int k = 0; k <= HIGHEST_POWER; k++) {
        powers_of_ten[k - LOWEST_POWER] = leading_bits(product);
        uint64_t carry = 0;
        for (size_t i = 0; i < LIMBS; i++, carry >>= 32)
            product[i] = (uint32_t)(carry += (uint64_t)product[i] * 5);
    }
    for (int k = -1; k >= LOWEST_POWER; k--) {
        uint64_t rest = 0;
        for (size_t i = LIMBS; i--; rest %= 5) {
            rest = rest << 32 | quotient[i];
            quotient[i] = (uint32_t)(rest / 5);
        }
        powers_of_ten[k - LOWEST_POWER] = leading_bits(quotient);
    }
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static int floor_log2_of_power(int k)
{
    return k * 1741647 >> 19;
}

/* floor(power * factor / 2^64) */
static uint128 multiply(uint128 power, uint64_t factor)
{
    return (power >> 64) * factor + ((uint128)(uint64_t)power * factor >> 64);
}

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* ---- Writing ---- */

static uint64_t multiply_to_odd(uint128 power, uint64_t factor)
{
    uint128 product = multiply(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* For a finite value c 2^q above 0. With 10^k just within the width of its rounding interval, that
 * holds at most one multiple of 10^(k+1), and else one or two of 10^k. The bounds are in quarters
 * of 10^k. */
static decimal shortest_decimal(uint64_t bits)
{
    uint64_t fraction = bits % hidden_bit;
    int biased = (int)(bits >> 52), q = (biased ? biased : 1) - 1075;
    uint64_t c = biased ? fraction + hidden_bit : fraction;
    bool lopsided = !fraction && biased > 1;
    int k = (q * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = q + floor_log2_of_power(-k) + 1;
    uint128 power = powers_of_ten[-k - LOWEST_POWER] + (k > 0 || -k > HIGHEST_EXACT_POWER);
    uint64_t low = multiply_to_odd(power, (4 * c - 2 + lopsided) << shift) + c % 2;
    uint64_t middle = multiply_to_odd(power, 4 * c << shift);
    uint64_t high = multiply_to_odd(power, (4 * c + 2) << shift) - c % 2;

    uint64_t units = middle / 4, tens = units / 10;
    bool ten_below = low <= 40 * tens, ten_above = 40 * tens + 40 <= high;
    bool below = low <= 4 * units, above = 4 * units + 4 <= high;
    bool nearer_above = middle + units % 2 > 4 * units + 2;
    uint64_t fine = units + (above & (!below | nearer_above)), coarse = 10 * (tens + ten_above);
    uint64_t take_coarse = -(uint64_t)((units >= 10) & (ten_below != ten_above));
    return (decimal){(coarse & take_coarse) | (fine & ~take_coarse), k};
}

/* The eight digits of a number below 10^8, a byte each, the first lowest. */
static uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x7F0000007F;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

static void store_digits(char *out, uint64_t digits)
{
    digits += eight_zeros;
    memcpy(out, &digits, 8);
}

char *lt_write_count(char *out, uint64_t value)
{
    if (value >= 100000000) {
        out = lt_write_count(out, value / 100000000);
        store_digits(out, spread_digits(value % 100000000));
        return out + 8;
    }
    uint64_t digits = spread_digits(value);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_digits(out, digits >> 8 * zeros);
    return out + 8 - zeros;
}

/* Writes 17 digits, and returns how many come before their trailing zeros. */
static int write_significand(char *out, uint64_t digits)
{
    uint64_t head = digits / 100000000;
    uint64_t middle = spread_digits(head % 100000000), tail = spread_digits(digits % 100000000);
    out[0] = (char)('0' + head / 100000000);
    store_digits(out + 1, middle);
    store_digits(out + 9, tail);
    return tail ? 17 - __builtin_clzll(tail) / 8 : middle ? 9 - __builtin_clzll(middle) / 8 : 1;
}

static char *write_decimal(char *out, decimal number)
{
    const uint64_t least = 10000000000000000;
    bool is_short = number.digits < least;
    number.digits *= 1 + 9 * (uint64_t)is_short;
    int exponent = number.exponent + 16 - is_short;
    for (; number.digits < least; exponent--)
        number.digits *= 10;

    if (exponent < 0 && exponent >= -4) {
        memcpy(out, "0.000000", 8); // NOLINT(bugprone-not-null-terminated-result)
        out += 1 - exponent;
        return out + write_significand(out, number.digits);
    }
    int count = write_significand(out + 1, number.digits);
    if (exponent >= 0 && exponent < 16) {
        for (int i = 0; i <= exponent; i++)
            out[i] = out[i + 1];
        out[exponent + 1] = '.';
        return out + (count > exponent + 1 ? count : exponent) + 1;
    }
    out[0] = out[1];
    out[1] = '.';
    out += count + (count > 1);
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    *out = '0';
    return lt_write_count(out + (abs(exponent) < 10), (uint64_t)abs(exponent));
}

char *lt_write_number(char *out, double value)
{
    if (isnan(value))
        return stpcpy(out, "nan");
    *out = '-';
    out += signbit(value) != 0;
    value = fabs(value);
    if (isinf(value))
        return stpcpy(out, "inf");
    if (value < 1e15 && value == (double)(int64_t)value)
        return lt_write_count(out, (uint64_t)(int64_t)value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return write_decimal(out, shortest_decimal(bits));
}

lt_number_text lt_format_number(double value)
{
    lt_number_text text;
    text.length = (size_t)(lt_write_number(text.chars, value) - text.chars);
    text.chars[text.length] = '\0';
    return text;
}

/* ---- Reading ---- */

static bool parse_with_strtod(const char *chars, size_t length, double *value)
{
    char copy[1100], *end;
    if (!length || length >= sizeof copy)
        return false;
    memcpy(copy, chars, length);
    copy[length] = '\0';
    *value = strtod_l(copy, &end, plain_locale);
    return end == copy + length && !strpbrk(copy, "xX( \t\n\r\v\f");
}

/* Appends a run of digits to *digits, modulo 2^64, and returns its end. */
LT_INLINE const char *take_digits(const char *next, const char *end, uint64_t *digits)
{
    for (uint64_t word; end - next >= 8; next += 8) {
        memcpy(&word, next, 8);
        if (((word + 0x4646464646464646) | (word - eight_zeros)) & 0x8080808080808080)
            break;
        word -= eight_zeros;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        *digits = *digits * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    }
    for (; next < end && *next >= '0' && *next <= '9'; next++)
        *digits = *digits * 10 + (uint64_t)(*next - '0');
    return next;
}

/* True when the whole text is an unsigned decimal of at most 19 significant digits. */
static bool scan_decimal(const char *start, const char *end, decimal *number)
{
    *number = (decimal){0};
    const char *next = take_digits(start, end, &number->digits);
    ptrdiff_t count = next - start, n_decimals = 0;
    if (next < end && *next == '.') {
        const char *fraction = next + 1;
        next = take_digits(fraction, end, &number->digits);
        n_decimals = next - fraction;
    }
    count += n_decimals;
    for (; count > 19 && (*start == '0' || *start == '.'); start++)
        count -= *start == '0';
    if (!count || count > 19 || n_decimals > 999)
        return false;
    number->exponent = -(int)n_decimals;
    if (next == end)
        return true;
    if ((*next | 0x20) != 'e' || ++next == end)
        return false;
    bool negative = *next == '-';
    next += negative || *next == '+';
    uint64_t exponent = 0;
    if (next == end || end - next > 4 || take_digits(next, end, &exponent) != end)
        return false;
    number->exponent += negative ? -(int)exponent : (int)exponent;
    return true;
}

/* The product falls short by less than 2, which matters only next to a tie. False for that case,
 * and outside the range of normal doubles. */
static bool nearest_double(decimal number, double *value)
{
    if (!number.digits || (!number.exponent && number.digits < 2 * hidden_bit)) {
        *value = (double)(int64_t)number.digits;
        return true;
    }
    if (number.exponent < LOWEST_POWER || number.exponent > HIGHEST_POWER)
        return false;
    int zeros = __builtin_clzll(number.digits);
    uint128 product =
        multiply(powers_of_ten[number.exponent - LOWEST_POWER], number.digits << zeros);
    uint64_t high = (uint64_t)(product >> 64);
    int top = (int)(high >> 63);
    uint64_t half = UINT64_C(1) << (9 + top), rest = high & (2 * half - 1);
    int biased = floor_log2_of_power(number.exponent) + 1086 + top - zeros;
    if ((rest - half + 1 <= 1 && (uint64_t)product + 2 <= 2) || biased < 1 || biased > 2046)
        return false;
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + (high >> (10 + top)) + (rest >= half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

bool lt_parse_number(const char *chars, size_t length, double *value)
{
    if (!length)
        return false;
    bool negative = *chars == '-';
    decimal number;
    if (!scan_decimal(chars + (negative | (*chars == '+')), chars + length, &number) ||
        !nearest_double(number, value))
        return parse_with_strtod(chars, length, value);
    *value = copysign(*value, 0.5 - negative);
    return true;
}
