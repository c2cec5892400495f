#include "modes/buckets/module_loader.h"

bool load_builds(BucketResults *, BucketCode *, const Options *, Message *error)
{
    return set_error(error, "this build cannot load code, so --candidate and --compiler are not "
                            "available; they require a dynamically linked build on a system other "
                            "than Windows");
}
