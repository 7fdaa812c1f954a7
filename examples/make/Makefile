# Builds shop, with shop.prof if that exists.

CC = clang-19
CFLAGS = -O2
VPATH = ..
PROFILE := $(wildcard shop.prof)
OBJECTS = shop.o

shop: $(OBJECTS)
	$(CC) $(CFLAGS) $(file <sprofd.flags) $(LDFLAGS) $^ -o $@

%.o: %.c sprofd.flags $(PROFILE)
	$(CC) $(CFLAGS) $(file <sprofd.flags) -c $< -o $@

# Touched only when the flags change, as they do when the profile comes or goes.
sprofd.flags: FORCE
	@sprofd flags $(PROFILE) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

.PHONY: FORCE
