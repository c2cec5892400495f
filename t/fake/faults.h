/* Applies the rules in FAKE_CLOCKS to a clock's readings. */
#ifndef FAKE_FAULTS_H
#define FAKE_FAULTS_H

#include "script.h"

#include <time.h>

/* Sets *ns to the reading. Returns false and sets errno if a rule makes the call fail. */
bool read_with_faults(FakeClock clock, clockid_t id, int64_t *ns);
/* Returns the first rule of the given kind if its start time has passed, or NULL. */
const Rule *find_active_rule(RuleKind kind);

#endif
