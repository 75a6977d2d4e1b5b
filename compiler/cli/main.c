// The `optima` command.
#include "base/leftovers.h"
#include "compiler/cli/commands.h"
#include "compiler/tune/trials.h"

#include <string.h>

static const ToolCommand COMMANDS[] = {
    {"check-backend", "test a back-end plug-in", command_check_backend},
    {"compile", "compile an ONNX, TFLite or networkx model into a bundle", command_compile},
    {"inspect", "describe a model or a bundle", command_inspect},
    {"layers", "list the layers that a model may use", command_layers},
    {"quantize", "make a smaller and faster model, as standard ONNX", command_quantize},
    {"targets", "list the targets, or check a descriptor", command_targets},
    {"verify", "compare a model's code with that of a plain compilation", command_verify},
};

int main(int argc, char **argv) {
    if (argc == 4 && !strcmp(argv[1], TRIAL_COMMAND))
        return trial_main(argv[2], argv[3]);
    const Tool tool = {
        .name = "optima",
        .summary = "Compiles trained models to native code, which optima-run and liboptima run.",
        .commands = COMMANDS,
        .command_count = COUNT_OF(COMMANDS),
    };
    leftovers_watch();
    return tool_run(&tool, argc, argv);
}
