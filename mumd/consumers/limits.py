"""The limits on input. docs/inputs.md states them."""

MIB = 2**20

RECORD_BYTES = 32 * MIB  # a page of 500 posts with every expansion is about 4 MiB
TEXT_BYTES = MIB // 2  # X's longest post, 25,000 characters, is at most 100 kB
NAME_BYTES = 512  # of an id or a handle; they become parts of Redis keys
NESTING = 100  # a retweet of a quote with media nests about 12 deep
EXPANSION = 500  # real posts shrink 3 to 30 times
EXPANSION_GRACE_BYTES = 256 * MIB  # so that one huge line is a bad record, not a bad file
CONTAINERS = 3  # zips and tars inside one another
LAYOUTS = 256  # of JSON rows, remembered for one input
OPENING_REJECTS = 10_000  # a file that starts with so many bad records is not read to its end
