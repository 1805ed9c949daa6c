#include "energy/meters/nvml.hpp"

int main() { return triroute::serve_nvml_worker(); }
