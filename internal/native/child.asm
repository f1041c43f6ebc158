; The whole child process, as a flat static ELF file. `go generate` assembles it
; into child.bin. The addresses and offsets are those of layout_linux_amd64.go.
;
; The child confines itself, and then runs jobs. A job enters some code with
; known registers and ends at the first signal, whose context it records.

IMAGE       equ 0x10050000              ; this file
CODE        equ 0x1000f000              ; shared, read and execute
CODE_SIZE   equ 0x40000                 ; an unmapped page follows
BASE16      equ IMAGE + 0x1000 - 0x10000 ; 16-bit code sees the end of CODE, and this file
DATA        equ 0x20000000              ; shared, read and write
DATA_SIZE   equ 0x140000
STAGE       equ DATA - 32               ; the last bytes of CODE, mapped again for writing

NEXT_JOB    equ DATA + 0x00             ; the child runs jobs until this reaches END_JOB
END_JOB     equ DATA + 0x04
FAILED_CALL equ DATA + 0x08
ERRNO       equ DATA + 0x0c
CONTROL     equ DATA + 0x40             ; the message that carries the listener
ENTRY       equ DATA + 0x100            ; a copy of the running job's entry
SAVED_SP    equ DATA + 0x200
PASSES      equ DATA + 0x240
STACK       equ DATA + 0x1000
SIGNAL_STACK equ DATA + 0x130000        ; to the end of DATA

struc entry
  .regs:     resq 16                    ; in the order of a signal context
  .ip:       resq 1
  .cs:       resq 1
  .flags:    resq 1
  .log:      resd 1
  .must_end: resd 1
endstruc

struc job
  .stage:    resb 32
  .entry:    resb entry_size
  .context:  resq 23
  .unused:   resq 1
endstruc

%define REG(n) ENTRY + entry.regs + 8 * (n)
%define REGS64 r8, 0, r9, 1, r10, 2, r11, 3, r12, 4, r13, 5, r14, 6, r15, 7, rdi, 8, rsi, 9, rbp, 10, rbx, 11, rdx, 12, rcx, 14
%define REGS32 edi, 8, esi, 9, ebp, 10, ebx, 11, edx, 12, ecx, 14
SI_AT       equ 9
BX_AT       equ 11
AX_AT       equ 13
SP_AT       equ 15
CONTEXT_IP  equ 16 * 8
USER_DATA   equ 0x2b                    ; Linux's flat data segment
CHAIN       equ 4096
DOORBELL    equ 39                      ; getpid, which outer filters let through to ours

bits 64
org IMAGE

  db 0x7f, "ELF", 2, 1, 1, 0
  dq 0
  dw 2, 62                              ; an executable for x86-64
  dd 1
  dq start, segments - $$, 0
  dd 0
  dw 64, 56, 2, 0, 0, 0
segments:
  dd 1, 5                               ; PT_LOAD, read and execute
  dq 0, IMAGE, IMAGE, end - $$, end - $$, 0x1000
  dd 0x6474e551, 6                      ; PT_GNU_STACK, or old kernels make all memory executable
  dq 0, 0, 0, 0, 0, 0

; What follows each candidate in a run. The parent copies it and moves the call's target.
%macro epilogue 2                       ; bits, stack pointer
  align 64, db 0
  bits %1
%%start:
  mov [dword SAVED_SP], %2
  mov esp, STACK
  %if %1 == 16
    call dword check16
  %else
    call check%1
  %endif
%%called:
  mov %2, [dword REG(SP_AT)]
%%end:
  align 32, db 0xcc
  db %%end - %%start, %%called - 4 - %%start
%endmacro

  align 256, db 0
  epilogue 16, esp
  epilogue 32, esp
  epilogue 64, rsp

; Times the loop at CODE against a chain of additions, which take a cycle each. It is
; the same bytes in 32-bit mode. The loop counts PASSES down to 0, and may change any register.
; The job gives the number of samples in ESI, and of passes in EBX.
%macro stamp 0
  lfence
  rdtsc
  lfence
  mov edi, [ENTRY + entry.log]
  mov [rdi], eax
  add dword [ENTRY + entry.log], 4
%endmacro

  align 256, db 0
  bits 64
stopwatch:
  stamp
  mov ecx, CHAIN / 32
.chain:
  times 32 add eax, ecx                 ; some CPUs fold the addition of a constant
  dec ecx
  jnz .chain
  stamp
  mov eax, [REG(BX_AT)]
  mov [PASSES], eax
  jmp CODE
  align 256, db 0xcc
.timed:
  stamp
  dec dword [REG(SI_AT)]
  jnz stopwatch
  int3

%macro compare 3-*                      ; accumulator, then pairs of register and place
  %define %%sum %1
  %rep %0 / 2
    xor %2, [dword REG(%3)]
    or %%sum, %2
    %rotate 2
  %endrep
%endmacro

%macro load 2-*
  %rep %0 / 2
    mov %1, [dword REG(%2)]
    %rotate 2
  %endrep
%endmacro

; Logs one byte for a candidate (1: registers differ, 2: flags differ) and puts the state back.
%macro check 6+                         ; bits, accumulator, counter, pushf, ret, other registers
  align 64, db 0xcc
  bits %1
check%1:
  %4
  xor %2, [dword REG(AX_AT)]
  compare %2, %6
  mov %3, [dword SAVED_SP]
  xor %3, [dword REG(SP_AT)]
  or %2, %3
  setnz al
  pop %3
  mov edx, [dword ENTRY + entry.flags]
  xor ecx, edx
  cmp ecx, 1                            ; the CMC after the candidate must have run
  setne cl
  add cl, cl
  or al, cl
  mov ecx, [dword ENTRY + entry.log]
  or [ecx], al
  inc ecx
  mov [dword ENTRY + entry.log], ecx
  mov ah, dl                            ; POPF is slow
  mov al, dh
  and al, 8
  shl al, 3
  add al, al                            ; overflows if OF is to be set
  sahf
  load %2, AX_AT, %6
  %5
%endmacro

  check 16, eax, ecx, pushfd, o32 ret, REGS32
  check 32, eax, ecx, pushfd, ret, REGS32
  check 64, rax, rcx, pushfq, ret, REGS64

%macro try 1-7 0, 0, 0, 0, 0, 0
  mov edi, %2
  mov esi, %3
  mov edx, %4
  mov r10d, %5
  mov r8d, %6
  mov r9d, %7
  mov ebx, %1
  mov eax, ebx
  syscall
%endmacro

%macro must 1+
  try %1
  test rax, rax
  js give_up
%endmacro

; File 0 is the shared memory, and file 1 a socket to the parent.
start:
  must 9, DATA - 0x1000, DATA_SIZE + 0x1000, 3, 0x11, 0, CODE_SIZE - 0x1000 ; mmap, shared and fixed
  must 9, CODE, CODE_SIZE, 5, 0x11
  must 160, 4, zeros                    ; setrlimit: no core file
  try 157, 15, name                     ; prctl: a name for ps
  try 154, 0x11, segment16, 16          ; modify_ldt; without it 16-bit jobs fault on entry
  must 131, signal_stack                ; sigaltstack
  must 14, 2, zeros, 0, 8               ; rt_sigprocmask: block nothing
%assign signal 4
%rep 8                                  ; rt_sigaction for SIGILL, SIGTRAP, SIGBUS, SIGFPE and SIGSEGV
  %if signal != 6 && signal != 9 && signal != 10
    must 13, signal, action, 0, 8
  %endif
  %assign signal signal + 1
%endrep
  must 157, 38, 1                       ; prctl: no new privileges
  must 317, 1, 8, ring_program          ; seccomp, with a listener
  mov dword [CONTROL], 20
  mov dword [CONTROL + 8], 1            ; SOL_SOCKET
  mov dword [CONTROL + 12], 1           ; SCM_RIGHTS
  mov [CONTROL + 16], eax
  must 46, 1, message                   ; sendmsg
  must 436, 0, -1                       ; close_range: every file
  must 317, 1, 0, kill_program          ; seccomp
  mov eax, USER_DATA
  mov ds, eax

; The kernel never runs this call: it holds the child until the parent answers.
ring:
  mov eax, DOORBELL
  syscall
  test rax, rax
  jnz die                               ; nobody listens
next_job:
  mov esi, [NEXT_JOB]
  cmp esi, [END_JOB]
  jae ring
  movups xmm0, [rsi]
  movups xmm1, [rsi + 16]
  movups [STAGE], xmm0
  movups [STAGE + 16], xmm1
%assign at 0
%rep entry_size / 16
  movups xmm0, [rsi + job.entry + at]
  movups [ENTRY + at], xmm0
  %assign at at + 16
%endrep
  mov esp, STACK
  push USER_DATA
  push qword [REG(SP_AT)]
  push qword [ENTRY + entry.flags]
  push qword [ENTRY + entry.cs]
  push qword [ENTRY + entry.ip]
  load rax, AX_AT, REGS64
  iretq                                 ; serializes, so the new code is what runs

; The handler never returns, so it needs no sigreturn.
on_signal:
  cmp dword [rsi + 8], 0                ; si_code: a process sent this, not the CPU
  jle die
  mov ebx, [NEXT_JOB]
%assign at 0
%rep 12
  movups xmm0, [rdx + 40 + at]          ; uc_mcontext
  movups [rbx + job.context + at], xmm0
  %assign at at + 16
%endrep
  mov eax, [ENTRY + entry.must_end]
  test eax, eax
  jz .done
  cmp rax, [rdx + 40 + CONTEXT_IP]
  je .done
  mov [END_JOB], ebx                    ; the later jobs rely on this one
  jmp ring
.done:
  add dword [NEXT_JOB], job_size
  jmp next_job

give_up:
  neg eax
  mov [FAILED_CALL], ebx
  mov [ERRNO], eax
die:
  try 231, 1                            ; exit_group; once confined, the filter kills instead
  hlt

%macro bpf 4
  dw %1
  db %2, %3
  dd %4
%endmacro

; Of two filters the stricter answer wins, so together: the doorbell goes to the parent, and all else kills.
%macro filter 3                         ; name, answer to the doorbell, answer to the rest
%1_program:
  dq 6, $ + 16
  bpf 0x20, 0, 0, 4                     ; load the architecture
  bpf 0x15, 0, 3, 0xc000003e
  bpf 0x20, 0, 0, 0                     ; load the call's number
  bpf 0x15, 0, 1, DOORBELL
  bpf 0x06, 0, 0, %2
  bpf 0x06, 0, 0, %3
%endmacro

  align 8, db 0
  filter ring, 0x7fc00000, 0x7fff0000   ; USER_NOTIF, ALLOW
  filter kill, 0x7fff0000, 0x80000000   ; ALLOW, KILL_PROCESS
zeros:        dq 0, 0
signal_stack: dq SIGNAL_STACK, 0, DATA + DATA_SIZE - SIGNAL_STACK
action:       dq on_signal, 0x4c000004, die, 0 ; SA_NODEFER, SA_ONSTACK, SA_RESTORER, SA_SIGINFO
message:      dq 0, 0, one_byte, 1, CONTROL, 24, 0
one_byte:     dq zeros, 1
segment16:    dd 0, BASE16, 0xfffff, 0x14 ; code, and 4 GB long so that no jump faults
name:         db "nopdiff-cpu", 0
end:

%if end - $$ > 0x1000
  %error "the child must fit one page"
%endif
