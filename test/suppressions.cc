// Linked into every test. ThreadSanitizer sees the memmove and mmap calls of Abseil's deadlock
// detector, but not the spin locks around them, because the system's Abseil is not instrumented.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libabsl_graphcycles_internal.so\n"
         "called_from_lib:libabsl_malloc_internal.so\n";
}
