#pragma once

/// Compiles a function, and all that it calls, for each width of vector; the processor picks one at start-up.
/// ThreadSanitizer cannot run the resolver that does so.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define TRIROUTE_VECTOR_CLONES [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define TRIROUTE_VECTOR_CLONES
#endif
