/* Runs a float model on an input of ones, with the release archive:
 *
 *   cc run_model.c $(pkg-config --cflags --libs glinfer) */

#include <glinfer.h>
#include <stdio.h>

static int Run(GlinferModel* model) {
  GlinferTensor tensor;
  if (!glinfer_model_input(model, 0, &tensor)) return 0;
  float* input = glinfer_model_input_memory(model, 0);
  if (!input) return 0;
  for (size_t i = 0; i < tensor.bytes / sizeof(float); ++i) input[i] = 1;
  if (!glinfer_model_run(model, NULL, NULL)) return 0;
  const float* output = glinfer_model_output_memory(model, 0);
  return output && printf("%g\n", output[0]) > 0;
}

int main(int argc, char** argv) {
  if (argc != 2) return fprintf(stderr, "usage: %s MODEL\n", argv[0]), 2;
  GlinferModel* model = glinfer_model_load(argv[1], NULL);
  const int ok = model && Run(model);
  if (!ok) fprintf(stderr, "%s\n", glinfer_last_error());
  glinfer_model_destroy(model);
  return !ok;
}
