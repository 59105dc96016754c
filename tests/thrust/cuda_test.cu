#define SUITE ThrustCuda
#define REQUIRE_SYSTEM() SKIP_WITHOUT_GPU()
#include "thrust/generic_cases.hpp"
#include "thrust/map_cases.hpp"
