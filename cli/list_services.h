/* The services that `sprofd list` prints. */
#pragma once

#include <stdio.h>

#include "cli/service_survey.h"

void print_services(FILE *stream, const service_survey *survey);
void print_services_json(FILE *stream, const service_survey *survey);
