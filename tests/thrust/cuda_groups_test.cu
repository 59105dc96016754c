#define SUITE ThrustCuda
#define REQUIRE_SYSTEM() SKIP_WITHOUT_GPU()
#include "thrust/key_cases.hpp"
#include "thrust/match_cases.hpp"
#include "thrust/value_cases.hpp"
