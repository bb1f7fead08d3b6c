#include <ios>

// Since GCC 13, <iostream> refers to this symbol instead of constructing the standard streams.
// Linking its definition from libstdc++.a would add a second set of streams.
extern "C" void MarkStreamsInitialized() __asm__("_ZSt21ios_base_library_initv");
void MarkStreamsInitialized() {}

const std::ios_base::Init kStandardStreams;
