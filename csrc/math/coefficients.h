// Written by scripts/coefficients.py. Do not edit.
// clang-format off
#pragma once

#include "math/polynomial.h"

namespace opweave::math::detail {

// kNameLow is what rounding took from kName, and kNameLowest what it took from that.
template <Float T>
inline constexpr T kLn2 = is_same<T, float> ? 0x1.62e43p-1f : 0x1.62e42fefa39efp-1;
template <Float T>
inline constexpr T kLn2Low = is_same<T, float> ? -0x1.05c61p-29f : 0x1.abc9e3b39803fp-56;
template <Float T>
inline constexpr T kLog2E = is_same<T, float> ? 0x1.715476p+0f : 0x1.71547652b82fep+0;
template <Float T>
inline constexpr T kLog2ELow = is_same<T, float> ? 0x1.4ae0cp-26f : 0x1.777d0ffda0d24p-56;
template <Float T>
inline constexpr T kLog10E = is_same<T, float> ? 0x1.bcb7b2p-2f : 0x1.bcb7b1526e50ep-2;
template <Float T>
inline constexpr T kLog10ELow = is_same<T, float> ? -0x1.5b235ep-27f : 0x1.95355baaafad3p-57;
template <Float T>
inline constexpr T kHalfPi = is_same<T, float> ? 0x1.921fb6p+0f : 0x1.921fb54442d18p+0;
template <Float T>
inline constexpr T kHalfPiLow = is_same<T, float> ? -0x1.777a5cp-25f : 0x1.1a62633145c07p-54;
template <Float T>
inline constexpr T kHalfPiLowest = is_same<T, float> ? -0x1.ee59dap-50f : -0x1.f1976b7ed8fbcp-110;
template <Float T>
inline constexpr T kTwoOverPi = is_same<T, float> ? 0x1.45f306p-1f : 0x1.45f306dc9c883p-1;
template <Float T>
inline constexpr T kSqrtHalf = is_same<T, float> ? 0x1.6a09e6p-1f : 0x1.6a09e667f3bcdp-1;
template <Float T>
inline constexpr T kTwoThirds = is_same<T, float> ? 0x1.555556p-1f : 0x1.5555555555555p-1;
template <Float T>
inline constexpr T kTwoThirdsLow = is_same<T, float> ? -0x1.555556p-26f : 0x1.5555555555555p-55;
template <Float T>
inline constexpr T kTanhSplit = 0x1p+0;
template <Float T>
inline constexpr T kErfSplit = 0x1.ep-1;
template <Float T>
inline constexpr T kErfEnd = is_same<T, float> ? 0x1p+2f : 0x1.8p+2;
template <Float T>
inline constexpr T kErfcSplit = 0x1p-1;
template <Float T>
inline constexpr T kErfcEnd = is_same<T, float> ? 0x1.44p+3f : 0x1.b4p+4;
template <Float T>
inline constexpr T kErfcCentre = 0x1.8p+1;
template <Float T>
inline constexpr T kErfcShift = 0x1.4p-1;
template <Float T>
inline constexpr T kErfcLevel = is_same<T, float> ? 0x1.4c39e4p-1f : 0x1.4c39e41675e71p-1;
template <Float T>
inline constexpr T kErfcLevelLow = is_same<T, float> ? 0x1.675e7p-29f : -0x1.9575200cb4c47p-55;

// The binary digits of 2 / pi. The first word is its integer part.
OPWEAVE_TABLE uint64_t kTwoOverPiWords[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// Each function is the P of its comment. Errors are relative to the left-hand side.
namespace fit {

// exp(r) = 1 + r + r^2 P(r).
OPWEAVE_INLINE float exp(float r) {  // Error 2^-28.2.
  return polynomial(r, 0x1.fffffcp-2f, 0x1.55549p-3f, 0x1.5558a2p-5f, 0x1.123ac6p-7f,
                    0x1.6a5df4p-10f);
}
OPWEAVE_INLINE double exp(double r) {  // Error 2^-57.9.
  return polynomial(r, 0x1.000000000000ap-1, 0x1.55555555554fcp-3, 0x1.5555555550681p-5,
                    0x1.111111112723p-7, 0x1.6c16c1848ae23p-10, 0x1.a01a012de5944p-13,
                    0x1.a019991cc1b5cp-16, 0x1.71df1cc89743p-19, 0x1.28ae426ed39e2p-22,
                    0x1.ad8de3a0f6016p-26);
}

// exp(r) = 1 + r + r^2 P(r).
OPWEAVE_INLINE double exp_for_float(double r) {  // Error 2^-34.1.
  return polynomial(r, 0x1.0000003a53239p-1, 0x1.55555440a0386p-3, 0x1.55548d2df7fd9p-5,
                    0x1.111272f0f5fc9p-7, 0x1.6d8da1c0d85bdp-10, 0x1.9f07479e1ab66p-13);
}

// expm1(r) = r + r^2 / 2 + r^3 P(r).
OPWEAVE_INLINE float expm1(float r) {  // Error 2^-31.0.
  return polynomial(r, 0x1.555554p-3f, 0x1.5554f2p-5f, 0x1.111308p-7f, 0x1.6d4138p-10f,
                    0x1.9e0818p-13f);
}
OPWEAVE_INLINE double expm1(double r) {  // Error 2^-61.5.
  return polynomial(r, 0x1.5555555555559p-3, 0x1.555555555554ap-5, 0x1.111111110f644p-7,
                    0x1.6c16c16c1c079p-10, 0x1.a01a01b00e4c3p-13, 0x1.a01a018762ec5p-16,
                    0x1.71ddf7eca350ep-19, 0x1.27e52120ae1cbp-22, 0x1.af5f737031013p-26,
                    0x1.1f0575060409p-29);
}

// tanh(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float tanh(float z) {  // Error 2^-27.7.
  return polynomial(z, -0x1.55553cp-2f, 0x1.110be4p-3f, -0x1.b96244p-5f, 0x1.600a26p-6f,
                    -0x1.04623ap-7f, 0x1.2da8e8p-9f, -0x1.77e5e8p-12f);
}
OPWEAVE_INLINE double tanh(double z) {  // Error 2^-56.2.
  return polynomial(z, -0x1.555555555550fp-2, 0x1.111111110d7f4p-3, -0x1.ba1ba1b810e46p-5,
                    0x1.664f4836b02cfp-6, -0x1.226e2ec06048bp-7, 0x1.d6d3100d9c01bp-9,
                    -0x1.7d9bcccc175bfp-10, 0x1.352141640837p-11, -0x1.f336a0c0afd1dp-13,
                    0x1.8d7bf9d6c7d9fp-14, -0x1.2eb63fa29c1bcp-15, 0x1.9e17cd3c1cb2ap-17,
                    -0x1.caf4c7676678ap-19, 0x1.5f59bf82798fbp-21, -0x1.0d3c3ed80f549p-24);
}

// log((1 + s) / (1 - s)) = 2 s + s^3 P(z), where z = s^2.
OPWEAVE_INLINE float log(float z) {  // Error 2^-30.2.
  return polynomial(z, 0x1.55557ap-1f, 0x1.995ec6p-2f, 0x1.31e35cp-2f);
}
OPWEAVE_INLINE double log(double z) {  // Error 2^-59.5.
  return polynomial(z, 0x1.5555555555593p-1, 0x1.999999997f9dbp-2, 0x1.249249422d777p-2,
                    0x1.c71c51d3f5d85p-3, 0x1.74664ab95f187p-3, 0x1.39a0748a5fa0cp-3,
                    0x1.2f1308871bc84p-3);
}

// log((1 + s) / (1 - s)) = 2 s + s^3 P(z), where z = s^2.
OPWEAVE_INLINE double log_for_float(double z) {  // Error 2^-37.6.
  return polynomial(z, 0x1.555554fd34e1dp-1, 0x1.999a7b6b1b599p-2, 0x1.243896da6685fp-2,
                    0x1.e3012e0aa2b5ep-3);
}

// log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(z), where z = s^2.
OPWEAVE_INLINE double log_for_pow(double z) {  // Error 2^-73.3.
  return polynomial(z, 0x1.9999999999995p-2, 0x1.2492492493158p-2, 0x1.c71c71c562acbp-3,
                    0x1.745d183ee8b7fp-3, 0x1.3b135fb104cbfp-3, 0x1.11211fc221f9dp-3,
                    0x1.de23e34c5e789p-4, 0x1.eb89ec4d72393p-4);
}

// sin(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float sin(float z) {  // Error 2^-27.8.
  return polynomial(z, -0x1.555544p-3f, 0x1.1106cap-7f, -0x1.991e0ap-13f);
}
OPWEAVE_INLINE double sin(double z) {  // Error 2^-57.7.
  return polynomial(z, -0x1.5555555555547p-3, 0x1.111111110f576p-7, -0x1.a01a019bae224p-13,
                    0x1.71de351f9166ap-19, -0x1.ae5e200596ba4p-26, 0x1.5d7e5c06abd02p-33);
}

// cos(x) = 1 - z / 2 + z^2 P(z), where z = x^2.
OPWEAVE_INLINE float cos(float z) {  // Error 2^-32.7.
  return polynomial(z, 0x1.55554ap-5f, -0x1.6c0c16p-10f, 0x1.99df46p-16f);
}
OPWEAVE_INLINE double cos(double z) {  // Error 2^-63.7.
  return polynomial(z, 0x1.5555555555549p-5, -0x1.6c16c16c14bf2p-10, 0x1.a01a019c2ab75p-16,
                    -0x1.27e4f7aa5d5e9p-22, 0x1.1ee9ac0101cb6p-29, -0x1.8f8df779cfa5p-37);
}

// asin(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float asin(float z) {  // Error 2^-31.7.
  return polynomial(z, 0x1.55554cp-3f, 0x1.33389ep-4f, 0x1.6caab6p-5f, 0x1.04af32p-5f,
                    0x1.d79288p-7f, 0x1.33d414p-5f);
}
OPWEAVE_INLINE double asin(double z) {  // Error 2^-59.9.
  return polynomial(z, 0x1.5555555555577p-3, 0x1.333333332e136p-4, 0x1.6db6db72121cbp-5,
                    0x1.f1c71a950f5e5p-6, 0x1.6e8bdedd4934bp-6, 0x1.1c49f08e2879ep-6,
                    0x1.ca1f8931c988ep-7, 0x1.7585a98f1ff9bp-7, 0x1.613be79a06cafp-7,
                    0x1.e5fe8d0b6c459p-9, 0x1.6399e2e291eb2p-6, -0x1.57fa148deb583p-6,
                    0x1.0b45bb8a84231p-5);
}

// atan(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float atan(float z) {  // Error 2^-31.7.
  return polynomial(z, -0x1.555552p-2f, 0x1.999744p-3f, -0x1.24503p-3f, 0x1.c07266p-4f,
                    -0x1.480d2ep-4f, 0x1.3fd504p-5f);
}
OPWEAVE_INLINE double atan(double z) {  // Error 2^-62.0.
  return polynomial(z, -0x1.5555555555552p-2, 0x1.99999999990dcp-3, -0x1.2492492453932p-3,
                    0x1.c71c71ab02157p-4, -0x1.745d1391542eap-4, 0x1.3b1360d41c8bfp-4,
                    -0x1.110c72c27e218p-4, 0x1.e182f17d7f578p-5, -0x1.ac733ef939381p-5,
                    0x1.77fe3962b9cc8p-5, -0x1.30222b2368fe5p-5, 0x1.83b6b68144c62p-6,
                    -0x1.124de596de796p-7);
}

// erf(x) = x + x P(z), where z = x^2.
OPWEAVE_INLINE float erf(float z) {  // Error 2^-30.1.
  return polynomial(z, 0x1.06eba8p-3f, -0x1.812742p-2f, 0x1.ce2de6p-4f, -0x1.b80c08p-6f,
                    0x1.54b156p-8f, -0x1.a9802ap-11f, 0x1.5a715ep-14f);
}
OPWEAVE_INLINE double erf(double z) {  // Error 2^-56.3.
  return polynomial(z, 0x1.06eba8214db69p-3, -0x1.812746b037a01p-2, 0x1.ce2f21a043a06p-4,
                    -0x1.b82ce312c127fp-6, 0x1.565bcd164ab94p-8, -0x1.c02db55b8675bp-11,
                    0x1.f9a34defbb729p-14, -0x1.f4d5489d7cc32p-17, 0x1.ba0c7a56eb8d1p-20,
                    -0x1.60b322e8295bdp-23, 0x1.04dcee4c0ca91p-26, -0x1.7413a38a03406p-30,
                    0x1.b2a7b948b9fdap-34);
}

// erf(x) = 1 - exp(P(u) - x^2), where u = x - kErfSplit.
OPWEAVE_INLINE float log_erfc(float u) {  // Error 2^-28.4.
  return polynomial(u, -0x1.9e3b64p-1f, -0x1.517268p-1f, 0x1.51c126p-3f, -0x1.694d24p-5f,
                    0x1.59cb36p-7f, -0x1.fe2cbp-10f, 0x1.9d766p-13f);
}
OPWEAVE_INLINE double log_erfc(double u) {  // Error 2^-56.1.
  return polynomial(u, -0x1.9e3b6464e8b02p-1, -0x1.51726c412a32ap-1, 0x1.51c475e36f26fp-3,
                    -0x1.69a8fb4790917p-5, 0x1.5d7d4b224d187p-7, -0x1.0e942d9f72574p-9,
                    0x1.d2ee1cf314be3p-13, 0x1.5a47269ec4e69p-15, -0x1.147846b265471p-15,
                    0x1.700bd69d3c3e5p-17, -0x1.25c1983799a8ap-19, 0x1.ca491893f169bp-24,
                    0x1.d5e7575744a0cp-24, -0x1.a334dd54858dfp-25, 0x1.8ff5b5cf094cp-27,
                    -0x1.dec9f9908b9e5p-30, 0x1.52b1a61f5a3efp-33, -0x1.b2338eb676dacp-38);
}

// erfc(x) exp(x^2) (x + kErfcShift) = kErfcLevel + q P(q), where
// q = (x - kErfcCentre) / (x + kErfcCentre).
OPWEAVE_INLINE float erfc(float q) {  // Error 2^-28.5.
  return polynomial(q, -0x1.bcc894p-4f, 0x1.c576f8p-8f, 0x1.794c82p-5f, -0x1.9f28cap-5f,
                    0x1.fdd76cp-6f, -0x1.73e00ep-7f, 0x1.524dc8p-10f, 0x1.bc5ed4p-11f,
                    -0x1.18f4fap-12f);
}
OPWEAVE_INLINE double erfc(double q) {  // Error 2^-59.5.
  return polynomial(q, -0x1.bcc89a8a1ab7dp-4, 0x1.c5770fa16ce3fp-8, 0x1.794ecf53e4854p-5,
                    -0x1.9f28bb4e432e9p-5, 0x1.fd9f9f1924c8ep-6, -0x1.73f8407cea064p-7,
                    0x1.62b9502dfbc35p-10, 0x1.c7fad3b9e1714p-11, -0x1.92eccd5fc613fp-12,
                    -0x1.75e7628567937p-15, 0x1.ff3848235cb49p-15, 0x1.8c9028afaf413p-20,
                    -0x1.4857dee0ba1c3p-17, -0x1.bf87fd8de6bb6p-23, 0x1.c838f50ab8724p-20,
                    0x1.3b2fbcd0921bep-23, -0x1.46f239f55e09cp-22, -0x1.054ea9fddfb5ap-24,
                    0x1.ae89dd6b5360dp-25, 0x1.0b7101ed8ee26p-26, -0x1.8547c3a8a2bf5p-28,
                    -0x1.f820e5e095df6p-30);
}

}  // namespace fit
}  // namespace opweave::math::detail
