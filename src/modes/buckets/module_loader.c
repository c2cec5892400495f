/*
 * A user's function may crash, hang, fork or print, also in a constructor or at exit. A child
 * process therefore loads each module, verifies it, and exits normally, and this process loads only
 * the modules that passed. The built-in functions get the same test, because a compiler flag may
 * enable instructions that the CPU lacks. A candidate's result is the worst over all compilers, and
 * over the builds that trap on undefined behavior.
 */
#include "modes/buckets/module_loader.h"

#include "modes/buckets/assembly_listing.h"
#include "modes/buckets/candidate_verification.h"
#include "modes/buckets/module_compiler.h"
#include "modes/buckets/module_source.h"
#include "platform/signals.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int MAX_NAME_COLUMNS = 100;
constexpr int MAX_LOAD_ERROR_COLUMNS = 200;
/* The exit status is nonzero, so that an exit handler that replaces it is detected. */
constexpr int EXIT_STATUS_VERIFIED = 114;

/* The parameters and results of a child process. The struct is in shared memory. */
typedef struct {
    Path library_path;
    bool is_candidate;
    BucketKernels *kernels;
    const BucketInputs *inputs;
    Message load_error;
    CandidateVerification verification;
    volatile uint64_t current_input;
    /*
     * Whether every call of the function returned. If so, current_input did not cause a later
     * fault.
     */
    bool has_returned;
} VerificationTask;

typedef struct {
    ModuleCompiler compiler;
    BucketResults *results;
    BucketCode *code;
    VerificationTask *task;
} ModuleLoader;

static bool name_candidates(BucketResults *results, BucketKernels *kernels, Message *error)
{
    FOR_EACH (candidate, &results->candidates) {
        const char *file_name = get_file_name(candidate->path);
        const char *dot = strrchr(file_name, '.');
        const size_t length =
            dot != nullptr && dot > file_name ? (size_t)(dot - file_name) : strlen(file_name);
        const Label name =
            format_label("%s", sanitize_bytes(file_name, length, MAX_NAME_COLUMNS).text);
        bool is_duplicate = bucket_kernels_find_impl(kernels, name.text) != nullptr;

        for (const CandidateResult *other = results->candidates.items; other < candidate; other++)
            is_duplicate |= strcmp(other->name.text, name.text) == 0;
        if (is_duplicate)
            return set_error(error,
                             "a function named \"%s\" already exists; a candidate is named after "
                             "its file, so rename the file",
                             name.text);
        candidate->name = name;
    }
    return true;
}

/* Runs the library's constructors, and never unloads it. Returns NULL and sets cause on failure. */
static const BucketModule *open_module(const Path *path, Message *cause)
{
    void *library = dlopen(path->text, RTLD_NOW | RTLD_LOCAL);
    const BucketModule *module = library != nullptr ? dlsym(library, MODULE_SYMBOL) : nullptr;

    if (module == nullptr) {
        const char *text = dlerror();

        *cause = sanitize_string(text != nullptr ? text : "unknown cause", MAX_LOAD_ERROR_COLUMNS);
    }
    return module;
}

/* Runs in a child process. context points to a VerificationTask. */
static void run_verification_task(void *context)
{
    VerificationTask *task = context;

    forbid_new_processes();
    const BucketModule *module = open_module(&task->library_path, &task->load_error);

    if (module == nullptr)
        return;
    check_no_process_was_created();
    task->verification.stage = STAGE_CALL;
    if (task->is_candidate) {
        verify_candidate(module->impls, task->kernels, task->inputs, &task->verification,
                         &task->current_input);
    } else {
        bucket_kernels_use_module(task->kernels, module);
        verify_bucket_functions(task->kernels, &(BucketVerification){});
    }
    task->has_returned = true;
    check_no_process_was_created();
    task->verification.stage = STAGE_EXIT;
    exit(EXIT_STATUS_VERIFIED); /* exit runs the module's destructors and exit handlers. */
}

/*
 * Returns the fault indicated by the child's termination status or output, or CANDIDATE_MATCHES if
 * there is none.
 */
static CandidateStatus classify_termination(const ChildProcess *child, CandidateStage stage,
                                            const Path *directory)
{
    struct stat output;

    if (child->has_timed_out)
        return CANDIDATE_TIMES_OUT;
    if (child->signal_number != 0)
        return CANDIDATE_CRASHES;
    if (child->exit_status == EXIT_STATUS_FORKED)
        return CANDIDATE_FORKS;
    if (child->exit_status != EXIT_STATUS_VERIFIED || stage != STAGE_EXIT)
        return CANDIDATE_EXITS;
    if (stat(join_path(directory, child->output_name.text).text, &output) == 0 &&
        output.st_size > 0)
        return CANDIDATE_PRINTS;
    return CANDIDATE_MATCHES;
}

/* Returns false and sets cause if the library cannot be loaded. A fault is not an error. */
static bool verify_module_in_child(ModuleLoader *loader, OutputId id,
                                   CandidateVerification *verification, Message *cause)
{
    VerificationTask *task = loader->task;
    const Path *directory = &loader->compiler.directory;
    ChildProcess child = {run_verification_task,
                          task,
                          {"verification.log"},
                          CANDIDATE_TIMEOUT_SECONDS,
                          CANDIDATE_CPU_SECONDS};

    *task = (VerificationTask){get_output_path(&loader->compiler, id), id.module_index > 0,
                               loader->code->layouts.items[0], &loader->results->inputs};
    run_children(&child, 1, directory);
    if (is_interrupted())
        return set_error(cause, "interrupted");
    if (child.fork_errno != 0)
        return set_error(cause, "fork failed: %s", strerror(child.fork_errno));
    if (task->load_error.text[0] != '\0')
        return set_error(cause, "%s", task->load_error.text);

    const CandidateStatus fault = classify_termination(&child, task->verification.stage, directory);
    *verification = task->verification;
    if (fault > verification->status) {
        verification->status = fault;
        verification->has_input = verification->stage == STAGE_CALL && !task->has_returned;
        verification->input = task->current_input;
        verification->exit_status = child.exit_status;
        verification->signal_name = format_label("%s", strsignal(child.signal_number));
    }
    return true;
}

static char *extract_listing(const char *assembly, const char *name)
{
    if (assembly == nullptr)
        return nullptr;
    return extract_function_listing(assembly,
                                    format_label("%s%s", LISTING_SYMBOL_PREFIX, name).text);
}

static bool load_built_in_functions(ModuleLoader *loader, size_t compiler_index, Message *error)
{
    const CompilerCommand *command = &loader->compiler.commands[compiler_index];
    const OutputId id = {compiler_index, 0, OUTPUT_LIBRARY};
    const Path path = get_output_path(&loader->compiler, id);
    CandidateVerification verification = {};
    const BucketModule *module = nullptr;
    Message cause;

    if (verify_module_in_child(loader, id, &verification, &cause)) {
        if (has_candidate_fault(&verification))
            return set_error(error,
                             "the built-in functions fail (%s) when compiled with \"%s\", from %s; "
                             "its flags must suit this CPU, and must not instrument the code",
                             verification.status == CANDIDATE_CRASHES
                                 ? verification.signal_name.text
                                 : "they print, exit or hang",
                             command->description.text, command->source);
        module = open_module(&path, &cause);
    }
    if (module == nullptr)
        return set_error(error,
                         "could not load the code that \"%s\" built: %s; the compiler must target "
                         "this system, and $TMPDIR must allow programs to run",
                         command->description.text, cause.text);

    BuildResult *build = add_build(loader->results, loader->code, module);
    char *assembly = read_module_assembly(&loader->compiler, compiler_index, 0);

    build->version = build->title = format_label("%s", module->compiler_version);
    build->command = command->description;
    build->is_optimised = module->is_optimised;
    FOR_EACH (function, &build->functions)
        if (function->role != ROLE_BASELINE)
            function->assembly = extract_listing(assembly, function->name);
    free(assembly);
    return true;
}

/* Appends the position of the --compiler option to each title that is not unique. */
static void number_duplicate_titles(BucketResults *results)
{
    FOR_EACH (build, &results->builds)
        FOR_EACH (other, &results->builds)
            if (other != build && strcmp(other->version.text, build->version.text) == 0)
                build->title = format_label("%s #%d", build->version.text,
                                            (int)(build - results->builds.items) + 1);
}

/* Verifies the library that traps on undefined behavior, if the compiler could build it. */
static void check_undefined_behavior(ModuleLoader *loader, OutputId id,
                                     CandidateVerification *verification)
{
    CandidateVerification trapping = {};
    Message cause;

    id.kind = OUTPUT_TRAPPING_LIBRARY;
    if (verification->status > CANDIDATE_UNDEFINED_BEHAVIOR ||
        !verify_module_in_child(loader, id, &trapping, &cause) ||
        trapping.status == CANDIDATE_TIMES_OUT)
        return;
    /* OUTPUT_LIBRARY did not crash, so this crash is a sanitizer trap. */
    if (trapping.status == CANDIDATE_CRASHES)
        trapping.status = CANDIDATE_UNDEFINED_BEHAVIOR;
    if (trapping.status > verification->status) {
        trapping.timed_value_count =
            MIN_OF(trapping.timed_value_count, verification->timed_value_count);
        *verification = trapping;
    }
    verification->was_checked_for_undefined_behavior = true;
}

/* Returns the more severe status of a and b, with the minimum of each coverage field. */
static CandidateVerification combine_verifications(CandidateVerification a, CandidateVerification b)
{
    CandidateVerification combined = b.status > a.status ? b : a;

    combined.checked_input_count = MIN_OF(a.checked_input_count, b.checked_input_count);
    combined.sweep_bits = MIN_OF(a.sweep_bits, b.sweep_bits);
    combined.timed_value_count = MIN_OF(a.timed_value_count, b.timed_value_count);
    combined.was_checked_for_undefined_behavior =
        a.was_checked_for_undefined_behavior || b.was_checked_for_undefined_behavior;
    return combined;
}

/* Verifies each compiler's build of the candidate, and stops at the first build with a fault. */
static bool verify_candidate_builds(ModuleLoader *loader, size_t module_index,
                                    CandidateResult *candidate, Message *cause)
{
    const size_t build_count = loader->results->builds.count;

    for (size_t i = 0; i < build_count && !has_candidate_fault(&candidate->verification); i++) {
        const OutputId id = {i, module_index, OUTPUT_LIBRARY};
        CandidateVerification verification = {};

        if (!verify_module_in_child(loader, id, &verification, cause))
            return false;
        check_undefined_behavior(loader, id, &verification);
        if (build_count > 1 && verification.status > candidate->verification.status)
            candidate->compiler = loader->results->builds.items[i].title;
        candidate->verification =
            i == 0 ? verification : combine_verifications(candidate->verification, verification);
    }
    return !is_interrupted() || set_error(cause, "interrupted");
}

/* Adds the candidate to every build, unless it has a fault. */
static bool load_candidate(ModuleLoader *loader, size_t module_index, Message *cause)
{
    BucketResults *results = loader->results;
    CandidateResult *candidate = &results->candidates.items[module_index - 1];

    if (!verify_candidate_builds(loader, module_index, candidate, cause))
        return false;
    for (size_t i = 0; i < results->builds.count && !has_candidate_fault(&candidate->verification);
         i++) {
        const Path path =
            get_output_path(&loader->compiler, (OutputId){i, module_index, OUTPUT_LIBRARY});
        const BucketModule *module = open_module(&path, cause);

        if (module == nullptr)
            return false;
        char *assembly = read_module_assembly(&loader->compiler, i, module_index);

        add_function(&results->builds.items[i], &loader->code->builds[i], module->impls, candidate)
            ->assembly = extract_listing(assembly, "candidate");
        free(assembly);
    }
    return true;
}

static bool compile_and_load_modules(ModuleLoader *loader, Message *error)
{
    BucketResults *results = loader->results;
    Message cause;

    if (!compile_modules(&loader->compiler, loader->code->layouts.items[0], results, error))
        return false;
    for (size_t i = 0; i < loader->compiler.command_count; i++)
        if (!load_built_in_functions(loader, i, error))
            return false;
    number_duplicate_titles(results);
    for (size_t i = 0; i < results->candidates.count; i++)
        if (!load_candidate(loader, i + 1, &cause))
            return set_error(error, "could not load %s: %s", results->candidates.items[i].name.text,
                             cause.text);
    return true;
}

static bool load_builds_in_temp_directory(ModuleLoader *loader, Message *error)
{
    if (!temp_directory_create(&loader->compiler.directory))
        return set_error(error, "could not create a directory in $TMPDIR or /tmp: %s",
                         strerror(errno));
    loader->task = map_shared_memory(sizeof *loader->task);
    const bool is_loaded =
        loader->task != nullptr
            ? compile_and_load_modules(loader, error)
            : set_error(error, "could not map shared memory: %s", strerror(errno));

    if (loader->task != nullptr)
        munmap(loader->task, sizeof *loader->task);
    temp_directory_remove(&loader->compiler.directory);
    return is_loaded;
}

bool load_builds(BucketResults *results, BucketCode *code, const Options *options, Message *error)
{
    ModuleLoader loader = {.results = results, .code = code};
    ModuleCompiler *compiler = &loader.compiler;
    bool is_valid = name_candidates(results, code->layouts.items[0], error);

    compiler->command_count = MAX_OF(options->compilers.count, 1);
    for (size_t i = 0; is_valid && i < compiler->command_count; i++)
        is_valid = compiler_command_parse(options->compilers.count > 0 ? options->compilers.items[i]
                                                                       : nullptr,
                                          &compiler->commands[i], error);
    const bool is_loaded = is_valid && load_builds_in_temp_directory(&loader, error);

    for (size_t i = 0; i < compiler->command_count; i++)
        compiler_command_free(&compiler->commands[i]);
    return is_loaded;
}
