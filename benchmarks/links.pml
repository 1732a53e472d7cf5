/* Independent four-phase links, for SPIN. Each move is one d_step, so its states are the model's. */
#define IDLE 0
#define REQ 1
#define WAIT_LOW 2
#define WAIT 0
#define ACKED 1

byte requester[LINKS], completer[LINKS];
byte req[LINKS], ack[LINKS];
int sent[LINKS], captured[LINKS];

active [LINKS] proctype link() {
end:
  do
  :: d_step { requester[_pid] == IDLE && sent[_pid] < WORDS -> req[_pid] = 1; sent[_pid]++; requester[_pid] = REQ }
#ifdef EARLY_DROP
  :: d_step { requester[_pid] == REQ -> req[_pid] = 0; requester[_pid] = IDLE }
#else
  :: d_step { requester[_pid] == REQ && ack[_pid] -> req[_pid] = 0; requester[_pid] = WAIT_LOW }
  :: d_step { requester[_pid] == WAIT_LOW && !ack[_pid] -> requester[_pid] = IDLE }
#endif
  :: d_step {
       completer[_pid] == WAIT && req[_pid] ->
       assert(requester[_pid] == REQ); captured[_pid]++; ack[_pid] = 1; completer[_pid] = ACKED
     }
  :: d_step { completer[_pid] == ACKED && !req[_pid] -> ack[_pid] = 0; completer[_pid] = WAIT }
  od
}
