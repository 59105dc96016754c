#define SUITE ThrustOpenMp
#define REQUIRE_SYSTEM()
#include "thrust/key_cases.hpp"
#include "thrust/match_cases.hpp"
#include "thrust/value_cases.hpp"
