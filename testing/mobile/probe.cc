// The part of tools/mobile_shaders that runs beside a mobile driver. It prints
// the device, and then compiles each file that it is given. On stderr, a line
// with "@@" comes before what the driver says about each.

#include <sys/time.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "gl/program.h"
#include "testing/mobile/device_text.h"

int main(int argc, char** argv) {
  const auto context = glinfer::gl::Context::Create();
  if (!context.ok()) {
    std::cerr << context.status().message() << "\n";
    return 1;
  }
  glinfer::WriteDevice((*context)->info(), std::cout);
  for (int i = 1; i < argc; ++i) {
    std::ifstream file(argv[i]);
    const std::string source(std::istreambuf_iterator<char>(file), {});
    std::cerr << "\n@@\n";
    // Ends the process if the compiler takes half a minute of CPU time.
    const itimerval limit = {{}, {30, 0}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    const auto program = glinfer::gl::GlProgram::Compile(**context, source);
    if (!program.ok())
      std::cerr << "FAILED: " << program.status().message() << "\n";
  }
}
