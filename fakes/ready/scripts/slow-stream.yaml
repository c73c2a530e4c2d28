# Streams its message four characters at a time, over about three seconds.
# A good client shows the text as it comes, can interrupt it, and does not take a slow
# turn for a dead one.
version: 1
turns:
  - - say: This answer arrives slowly, a little at a time.
      chunk: 4
      pause: 250ms
