CC = gcc
CFLAGS = -std=gnu11 -O2 -falign-functions=64 -falign-loops=32 -Wall -Wextra -pthread

SOURCES = $(filter-out src/main.c,$(sort $(wildcard src/*.c)))
OBJECTS = $(SOURCES:%.c=build/%.o)

build/ledger: build/src/main.o $(OBJECTS)
	$(CC) $(CFLAGS) -o $@ $^

build/test_ledger: build/tests/test_ledger.o $(OBJECTS)
	$(CC) $(CFLAGS) -o $@ $^

build/%.o: %.c $(wildcard src/*.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

test: build/test_ledger
	build/test_ledger

clean:
	rm -rf build

.PHONY: test clean
