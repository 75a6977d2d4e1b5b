// The example plug-in, with the fault that the descriptor's "device" names.
#define optima_backend toy_backend
#include "docs/plugin/toy.c" // NOLINT(bugprone-suspicious-include)
#undef optima_backend

#include <signal.h>
#include <unistd.h>

static char fault[65];

static bool has(const char *name) {
    return !strcmp(fault, name);
}

static void take_fault(const OptimaBackendDevice *device) {
    snprintf(fault, sizeof fault, "%s", device->name);
}

static OptimaBackendResult compile_badly(const OptimaBackendDevice *device,
                                         const OptimaBackendPartition *partition, const char *blob,
                                         OptimaError *error) {
    take_fault(device);
    for (size_t i = 0; i < partition->node_count; i++)
        if ((has("no-mul") && operation_of(&partition->nodes[i]) == MUL)
            || (has("small") && i == 2)) {
            optima_backend_fail(error, OPTIMA_ERROR_UNSUPPORTED, "that is too much");
            return OPTIMA_BACKEND_REFUSED;
        }
    if (has("stuck")) {
        fprintf(stderr, "%s\n", partition->folder);
        pause();
    }
    if (has("no-licence"))
        optima_backend_fail(error, OPTIMA_ERROR_UNSUPPORTED, "the licence has expired");
    return has("no-licence") || has("silent") ? OPTIMA_BACKEND_FAILED
           : has("no-blob")                   ? OPTIMA_BACKEND_DONE
                                              : compile(device, partition, blob, error);
}

static void *load_badly(const OptimaBackendDevice *device, const void *blob, size_t size,
                        OptimaError *error) {
    take_fault(device);
    if (!has("unplugged"))
        return load(device, blob, size, error);
    optima_backend_fail(error, OPTIMA_ERROR_DEVICE, "the device is unplugged");
    return NULL;
}

static bool run_badly(void *handle, const OptimaTensor *inputs, size_t input_count,
                      OptimaTensor *outputs, size_t output_count, OptimaError *error) {
    static const int64_t flat[] = {7};
    const Device *device = handle;
    if (has("crash"))
        raise(SIGKILL);
    if (has("hot"))
        return optima_backend_fail(error, OPTIMA_ERROR_DEVICE, "the device is too hot");
    run(handle, inputs, input_count, outputs, output_count, error);
    if (has("wrong-shape"))
        *outputs = (OptimaTensor){outputs->type, 1, flat, outputs->data, 7 * sizeof(float)};
    if (has("wrong-type"))
        outputs->type = OPTIMA_INT32;
    if (has("no-data"))
        outputs->data = NULL;
    if (has("wrong-value"))
        device->memory[device->ports[input_count]] += 1000;
    if (has("scribble"))
        *(float *)inputs->data = 5;
    return true;
}

const OptimaBackend *optima_backend(uint32_t host_version) {
    static OptimaBackend backend = {1, select_node, compile_badly, load_badly, run_badly, free};
    backend.version = getenv("FAULTY_IS_NEWER") ? host_version + 1 : 1;
    return &backend;
}
