#pragma once

typedef unsigned step_function(unsigned);
extern step_function *volatile steps[];

unsigned sometimes(unsigned value, unsigned turn);
unsigned apply(step_function *step, unsigned value);
