// The GLSL of the scalar functions that need more than one expression. Blank
// lines part the definitions, and each follows those that it calls. A shader
// gets only the ones that it uses.
//
// A driver need not keep a NaN through max, clamp, exp or a comparison, so NaN
// is found from the bits. A subnormal number counts as zero. exact(x) is x in a
// form that the driver cannot regroup or fold.

bvec4 is_nan(vec4 a) {
  return greaterThan(floatBitsToUint(a) << 1, uvec4(0xff000000u));
}

// Gives `result`, or `a` where that is NaN.
vec4 keep_nan(vec4 result, vec4 a) { return mix(result, a, is_nan(a)); }

vec4 nan_where(bvec4 undefined, vec4 result) {
  return mix(result, vec4(uintBitsToFloat(0x7fc00000u)), undefined);
}

bvec4 either_is_nan(vec4 a, vec4 b) {
  uvec4 most = max(floatBitsToUint(a) << 1, floatBitsToUint(b) << 1);
  return greaterThan(most, uvec4(0xff000000u));
}

// As signed integers, the negative floats all lie below every NaN.
vec4 relu(vec4 a) {
  return mix(a, vec4(0.0), lessThanEqual(floatBitsToInt(a), ivec4(-0x800000)));
}

// All ones where the sign bit is set, and otherwise zero.
ivec4 sign_mask(vec4 a) { return floatBitsToInt(a) >> 31; }

// Negates `a` where `mask` is all ones, even if `a` is zero.
vec4 negate_where(ivec4 mask, vec4 a) {
  return intBitsToFloat(floatBitsToInt(a) ^ (mask << 31));
}

// A normal float's size is mantissa * 2^(exponent - 23).
ivec4 mantissa(vec4 a) { return (floatBitsToInt(a) & 0x7fffff) | 0x800000; }

// Gives -1000 for zero, and 1000 for an infinity or a NaN.
ivec4 exponent(vec4 a) {
  ivec4 e = ((floatBitsToInt(a) >> 23) & 255) - 127;
  return mix(e, sign(e) * 1000, greaterThan(abs(2 * e - 1), ivec4(253)));
}

bvec4 is_zero(vec4 a) { return equal(exponent(a), ivec4(-1000)); }

bvec4 is_not_finite(vec4 a) { return equal(exponent(a), ivec4(1000)); }

// Multiplies a positive normal `a` by 2^e, up to infinity and down to zero.
vec4 scale_by(vec4 a, ivec4 e) {
  ivec4 bits = floatBitsToInt(a);
  ivec4 biased = clamp((bits >> 23) + e, 0, 255);
  ivec4 fraction = (bits & 0x7fffff) * sign(biased * (255 - biased));
  return intBitsToFloat((biased << 23) | fraction);
}

// A driver's division may be a few units off in the last place. This one is
// exact: |a / b| = (q + rest / mantissa(b)) * 2^e, where q has 25 bits. The
// products wrap around, but their difference is small.
void long_division(vec4 a, vec4 b, out ivec4 q, out ivec4 rest, out ivec4 e) {
  ivec4 m = mantissa(a);
  ivec4 n = mantissa(b);
  ivec4 shift = 24 + ivec4(lessThan(m, n));
  vec4 inverse = 1.0 / vec4(n);
  q = ivec4(vec4(m) * inverse * vec4(ivec4(1) << shift));
  rest = (m << shift) - q * n;
  ivec4 more = ivec4(roundEven(vec4(rest) * inverse));
  rest -= more * n;
  q += more + (rest >> 31);
  rest += n & (rest >> 31);
  e = exponent(a) - exponent(b) - shift;
}

// Gives `size` the sign of a / b, or is NaN where that quotient is.
vec4 as_quotient(vec4 size, vec4 a, vec4 b) {
  size = negate_where(sign_mask(a) ^ sign_mask(b), size);
  bvec4 undefined = equal(abs(exponent(a) + exponent(b)), ivec4(2000));
  return nan_where(either_is_nan(a, b), nan_where(undefined, size));
}

// A quotient of floats never lies halfway between two floats.
vec4 rounded_div(vec4 a, vec4 b) {
  ivec4 q, rest, e;
  long_division(a, b, q, rest, e);
  return as_quotient(scale_by(vec4((q + 1) >> 1), e + 1), a, b);
}

// Takes the floor of the exact quotient, and then rounds that to a float.
vec4 floor_div(vec4 a, vec4 b) {
  ivec4 q, rest, e;
  long_division(a, b, q, rest, e);
  ivec4 negative = sign_mask(a) ^ sign_mask(b);
  ivec4 point = clamp(-e, 0, 31);
  ivec4 whole = q >> point;
  ivec4 up = negative & sign(rest | (q - (whole << point)));
  up &= ivec4(greaterThan(e, ivec4(-500)));
  // In a large quotient, one more bit says whether the floor is past `whole`.
  ivec4 n = mantissa(b);
  ivec4 gap = mix(rest, n - rest, bvec4(negative & rest));
  bvec4 between = greaterThan(gap, (n - 1) >> clamp(e, 0, 31));
  ivec4 twice = 2 * whole + mix(2 * up, ivec4(1), between);
  vec4 size = scale_by(vec4(twice), max(e, 0) - 1);
  return as_quotient(mix(size, vec4(0.0), equal(twice, ivec4(0))), a, b);
}

// Finds the exact remainder of the sizes, seven bits at a time.
vec4 floor_mod(vec4 a, vec4 b) {
  ivec4 rest = mantissa(a);
  ivec4 n = mantissa(b);
  ivec4 gap = exponent(a) - exponent(b);
  ivec4 left = mix(max(gap, 0), ivec4(0), greaterThan(gap, ivec4(500)));
  do {
    ivec4 bits = min(left, 7);
    rest = (rest << bits) % n;
    left -= bits;
  } while (left != ivec4(0));
  bvec4 is_smaller = lessThan(gap, ivec4(0));
  rest = mix(rest, ivec4(not(is_zero(a))), is_smaller);
  vec4 r = mix(scale_by(vec4(rest), exponent(b) - 23), abs(a), is_smaller);
  r = negate_where(sign_mask(a), mix(vec4(0.0), r, bvec4(rest)));
  r = mix(r, r + b, bvec4((sign_mask(a) ^ sign_mask(b)) & rest));
  r = nan_where(is_zero(b), nan_where(is_not_finite(a), r));
  return keep_nan(r, b);
}

// Corrects the driver's root of the mantissa by its exact residual.
vec4 rounded_sqrt(vec4 a) {
  ivec4 e = exponent(a);
  ivec4 m = mantissa(a) << (e & 1);
  ivec4 q = ivec4(sqrt(vec4(m) * 8388608.0));
  q += ivec4(floor(vec4((m << 23) - q * q) / vec4(2 * q)));
  q += ivec4(greaterThan((m << 23) - q * q, q));
  vec4 root = mix(scale_by(vec4(q), (e >> 1) - 23), a, is_not_finite(a));
  return mix(nan_where(bvec4(sign_mask(a)), root), a, is_zero(a));
}

vec4 rsqrt(vec4 a) {
  vec4 r = mix(inversesqrt(a), vec4(0.0), is_not_finite(a));
  r = keep_nan(nan_where(bvec4(sign_mask(a)), r), a);
  vec4 infinity = vec4(uintBitsToFloat(0x7f800000u));
  return mix(r, negate_where(sign_mask(a), infinity), is_zero(a));
}

// A driver's logarithm has a small absolute error, which near 1 is a large
// relative one. With a = (1 + f) * 2^e, this sums the series of
// log(1 + f) = 2 atanh(s), where s = f / (2 + f).
vec4 logarithm(vec4 a) {
  ivec4 bits = floatBitsToInt(a);
  ivec4 e = (bits - 0x3f3504f3) >> 23;
  vec4 f = exact(intBitsToFloat(bits - (e << 23)) - 1.0);
  vec4 s = f / (2.0 + f);
  vec4 z = s * s;
  vec4 tail = z * (0.66666667 + z * (0.4 + z * (0.28571429 + z * 0.22222222)));
  // The product with the first part of log(2) is exact.
  vec4 small = exact(vec4(e) * 1.4286068e-6 + s * (tail - f));
  vec4 r = vec4(e) * 0.693145751953125 + exact(f + small);
  r = nan_where(bvec4(sign_mask(a)), mix(r, a, is_not_finite(a)));
  return mix(r, vec4(uintBitsToFloat(0xff800000u)), is_zero(a));
}

// x^count for a count below 128, which is exact if a float can hold it.
vec4 power_by_squaring(vec4 x, ivec4 count) {
  vec4 product = vec4(1.0);
  for (int bit = 1; bit < 128; bit *= 2) {
    product = exact(mix(product, product * x, bvec4(count & bit)));
    x = exact(x * x);
  }
  return product;
}

// x^b for a positive x. A root of a whole number is rounded to a whole number
// if that is within the error of exp.
vec4 power_by_logarithm(vec4 x, vec4 b) {
  vec4 r = exp(b * exact(logarithm(x)));
  vec4 error = r * vec4(equal(x, floor(x))) * 1e-6;
  r = mix(r, roundEven(r), lessThan(abs(r - roundEven(r)), error));
  r = mix(r, rounded_sqrt(x), equal(b, vec4(0.5)));
  return mix(r, vec4(1.0), equal(x, vec4(1.0)));
}

// 1 where `a` is finite and not zero, and otherwise 0.
ivec4 is_normal(vec4 a) {
  return ivec4(lessThan(abs(exponent(a)), ivec4(1000)));
}

// Has all the special cases of C's pow.
vec4 power(vec4 a, vec4 b) {
  ivec4 is_whole = ivec4(equal(b, floor(b)));
  ivec4 count = ivec4(min(abs(b), 16777216.0)) * is_whole;
  vec4 r = power_by_squaring(abs(a), count);
  ivec4 is_usable = is_whole & is_normal(r) & ivec4(equal(count >> 7, ivec4(0)));
  r = mix(r, rounded_div(vec4(1.0), r), bvec4(sign_mask(b)));
  r = mix(power_by_logarithm(abs(a), b), r, bvec4(is_usable));
  r = negate_where(sign_mask(a) & -(count & 1), r);
  r = nan_where(bvec4(sign_mask(a) & is_normal(a) & ~is_whole), r);
  r = nan_where(either_is_nan(a, b), r);
  r = mix(r, vec4(1.0), equal(floatBitsToInt(a), ivec4(0x3f800000)));
  return mix(r, vec4(1.0), is_zero(b));
}

// The 32 bits of 1 / (2 pi) that follow the first `skipped` after the point.
uint bits_of_turn(int skipped) {
  const uint words[8] = uint[](0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u,
                               0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0u);
  int at = clamp(skipped + 32, 0, 223);
  return words[at >> 5] << (at & 31) | words[(at >> 5) + 1] >> 1 >> (~at & 31);
}

// |a| as a count of right angles, and a rest within half of one. Drivers lose
// accuracy far from zero, so this finds the fraction of a turn in integers.
vec4 reduce_angle(vec4 a, out uvec4 quadrant) {
  ivec4 e = exponent(a) - 23;
  uvec4 m = uvec4(mantissa(a));
  uvec4 high, low, carry, fine;
  for (int i = 0; i < 4; ++i) {
    high[i] = bits_of_turn(e[i]);
    low[i] = bits_of_turn(e[i] + 32);
  }
  umulExtended(m, low, carry, fine);
  bvec4 is_small = lessThan(e, ivec4(-24));
  uvec4 turn = mix(m * high + carry, uvec4(0u), is_small);
  quadrant = (turn + 0x20000000u) >> 30;
  vec4 rest = vec4(ivec4(turn << 2) >> 2) + vec4(fine >> 8) / 16777216.0;
  return exact(mix(rest * (6.28318531 / 4294967296.0), abs(a), is_small));
}

// The sine of |a| plus `quarters` right angles, from Taylor's series.
vec4 sine(vec4 a, uint quarters) {
  uvec4 quadrant;
  vec4 x = reduce_angle(a, quadrant);
  quadrant += quarters;
  vec4 z = x * x;
  vec4 odd = z * (z * (z / 362880.0 - 1.0 / 5040.0) + 1.0 / 120.0) - 1.0 / 6.0;
  vec4 even = z * (z * (z / 40320.0 - 1.0 / 720.0) + 1.0 / 24.0) - 0.5;
  vec4 r = mix(x + x * exact(z * odd), 1.0 + z * even, bvec4(quadrant & 1u));
  r = negate_where(-ivec4(quadrant >> 1 & 1u), r);
  return nan_where(is_not_finite(a), r);
}

// Works in the first octant, and then reflects by the signs, zeros included.
vec4 atan2(vec4 a, vec4 b) {
  vec4 most = max(abs(a), abs(b));
  vec4 least = min(abs(a), abs(b));
  vec4 t = mix(rounded_div(least, most), vec4(1.0), is_not_finite(least));
  t = mix(t, vec4(0.0), is_zero(most));
  // Halving the angle twice leaves a short series.
  vec4 h = t / (1.0 + sqrt(1.0 + t * t));
  h = h / (1.0 + sqrt(1.0 + h * h));
  vec4 z = h * h;
  vec4 r = 4.0 * h * (1.0 + z * (z * (0.2 - z / 7.0) - 1.0 / 3.0));
  r = mix(r, t, lessThan(t, vec4(1e-4)));
  r = mix(r, 1.57079633 - r, greaterThan(abs(a), abs(b)));
  r = mix(r, 3.14159265 - r, bvec4(sign_mask(b)));
  return nan_where(either_is_nan(a, b), negate_where(sign_mask(a), r));
}

// The built-in overflows on some drivers, and cancels near zero.
vec4 hyperbolic_tangent(vec4 a) {
  vec4 s = a * a;
  vec4 far = 1.0 - 2.0 / (exp(2.0 * clamp(a, -10.0, 10.0)) + 1.0);
  vec4 near = a * (1.0 + s * (s * 0.13333333 - 0.33333333));
  return keep_nan(mix(far, near, lessThan(s, vec4(0.01))), a);
}

// Abramowitz and Stegun 7.1.26, good to 1.5e-7.
vec4 erf(vec4 a) {
  vec4 x = min(abs(a), 9.0);
  vec4 t = 1.0 / (1.0 + 0.3275911 * x);
  vec4 p = 1.421413741 + t * (t * 1.061405429 - 1.453152027);
  p = t * (0.254829592 + t * (t * p - 0.284496736));
  return keep_nan(sign(a) * (1.0 - p * exp(-x * x)), a);
}

// Some drivers pack an infinity, or a number that rounds to one, as NaN.
uvec2 pack_halves(vec4 a) {
  uvec4 bits = floatBitsToUint(a);
  bvec4 overflows = greaterThanEqual(bits & 0x7fffffffu, uvec4(0x477ff000u));
  uvec4 special = (bits >> 16 & 0x8000u) | 0x7c00u | uvec4(is_nan(a)) << 9;
  special *= uvec4(overflows);
  a = mix(a, vec4(0.0), overflows);
  uvec2 rest = uvec2(packHalf2x16(a.xy), packHalf2x16(a.zw));
  return rest | special.xz | special.yw << 16;
}

vec4 nearest_half(vec4 a) {
  uvec2 halves = pack_halves(a);
  return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
}

// GLSL leaves division of negative integers undefined, so divide magnitudes.
ivec4 integer_div(ivec4 a, ivec4 b) {
  return ivec4(uvec4(abs(a)) / max(uvec4(abs(b)), 1u)) * sign(a) * sign(b);
}

ivec4 integer_floor_div(ivec4 a, ivec4 b) {
  ivec4 q = integer_div(a, b);
  return q - (ivec4(notEqual(q * b, a)) & ((a ^ b) >> 31) & ivec4(bvec4(b)));
}

ivec4 integer_power(ivec4 a, ivec4 b) {
  ivec4 r = ivec4(1);
  for (b = max(b, 0); b != ivec4(0); b >>= 1, a *= a) {
    r *= 1 + (a - 1) * (b & 1);
  }
  return r;
}
