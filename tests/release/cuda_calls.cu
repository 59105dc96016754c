// The same program under nvcc.
#include "thrust_calls.cpp"
