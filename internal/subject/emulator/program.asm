; The start of the test program, a static ELF file for i386 or x86-64 Linux.
; `go generate` assembles it once for each BITS, and program.go appends the cases.
;
; A trial enters some code with known registers and ends at the first signal.
; It asks little of an emulator: no trap flag, no code that changes, six system calls.

IMAGE        equ 0x08048000
DATA         equ 0x10000000
DATA_SIZE    equ 0x20000                ; variables, and then the signal stack

%if BITS == 64
  %define WORD 8
  %define words dq
  %define REGISTERS r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp ; as in a signal context
  %define ARGUMENTS edi, esi, edx, r10d
  %define SYSCALL syscall
  %define wide(name) r %+ name
  COUNT equ 16
  AT_REGISTERS equ 40                   ; offsets in a ucontext
  AT_SP equ 160
  AT_IP equ 168
  AT_FLAGS equ 176
  WRITE equ 1
  EXIT equ 60
  SIGACTION equ 13
  SIGPROCMASK equ 14
  SIGRETURN equ 15
  SIGALTSTACK equ 131
%else
  %define WORD 4
  %define words dd
  %define REGISTERS edi, esi, ebp, esp, ebx, edx, ecx, eax
  %define ARGUMENTS ebx, ecx, edx, esi
  %define SYSCALL int 0x80
  %define wide(name) e %+ name
  COUNT equ 8
  AT_REGISTERS equ 36
  AT_SP equ 48
  AT_IP equ 76
  AT_FLAGS equ 84
  WRITE equ 4
  EXIT equ 1
  SIGACTION equ 174
  SIGPROCMASK equ 175
  SIGRETURN equ 173
  SIGALTSTACK equ 186
%endif

SIGILL       equ 4
SIGTRAP      equ 5
STATUS_FLAGS equ 0xcd5
FLAGS_CHANGED equ 1 << 16               ; the lower bits are REGISTERS

; How a case ends. The names and the layout of a case are those of program.go.
ILLEGAL      equ 1
FAULTS       equ 2
TRAPS        equ 4
HARMLESS     equ 8
CHANGES      equ 16
MISSIZED     equ 32
TELL         equ 64                     ; print the case even if it ends as it may

struc case
  .skeleton: resd 1                     ; 0 after the last case
  .code:     resd 1                     ; runs only if the skeleton ended in the right place
  .end:      resd 1                     ; that place, counted from the first byte
  .stops:    resd 1                     ; a SIGTRAP before this place is the code's own
  .may:      resd 1
  .text:     resd 1
endstruc

absolute DATA
stack_pointer: resq 1
target:   resq 1
state:    resd 1
current:  resd 1
signal:   resd 1
advance:  resd 1
changed:  resd 1
status:   resd 1
line:     resb 0x400
signal_stack:

section .text
bits BITS
org IMAGE

%macro program_header 5                 ; type, permissions, address, size in the file, size in memory
  %if BITS == 64
    dd %1, %2
    dq 0, %3, %3, %4, %5, 0x1000
  %else
    dd %1, 0, %3, %3, %4, %5, %2, 0x1000
  %endif
%endmacro

  db 0x7f, "ELF", BITS / 32, 1, 1, 0
  dq 0
  dw 2, BITS == 64 ? 62 : 3             ; an executable, and its machine
  dd 1
  words start, headers - $$, 0
  dd 0
  dw headers - $$, (headers.second - headers), 3, 0, 0, 0
headers:
  program_header 1, 5, IMAGE, 0, 0      ; program.go fills in the sizes
.second:
  program_header 1, 6, DATA, 0, DATA_SIZE
  program_header 0x6474e551, 6, 0, 0, 0 ; PT_GNU_STACK

%macro move_each 8                      ; four registers, then their values
  %rep 4
    mov %1, %5
    %rotate 1
  %endrep
%endmacro

%macro system 2-5 0, 0, 0
  move_each ARGUMENTS, %2, %3, %4, %5
  mov eax, %1
  SYSCALL
%endmacro

%macro must 1+
  system %1
  test eax, eax
  js give_up
%endmacro

%macro load_each 1-*                    ; from the state at the stack pointer, which comes last
  %assign at 0
  %rep %0
    %ifnidn %1, wide(sp)
      mov %1, [wide(sp) + at]
    %endif
    %assign at at + WORD
    %rotate 1
  %endrep
  mov wide(sp), [wide(sp) + AT_SP - AT_REGISTERS]
%endmacro

start:
  must SIGALTSTACK, alternate_stack
  must SIGPROCMASK, 2, no_signals, 0, 8
%assign number 4
%rep 8                                  ; SIGILL, SIGTRAP, SIGBUS, SIGFPE and SIGSEGV
  %if number != 6 && number != 9 && number != 10
    must SIGACTION, number, action, 0, 8
  %endif
  %assign number number + 1
%endrep
  mov ebx, cases

next_case:
  mov [current], ebx
  mov eax, [wide(bx) + case.skeleton]
  test eax, eax
  jz finish
  cmp eax, [wide(bx) + case.code]
  je .code
  mov edx, draws
  call trial
  jne .ended
.code:
  mov dword [changed], 0
  mov eax, [wide(bx) + case.code]
  mov edx, draws
  call trial
  jne .ended
  mov eax, [wide(bx) + case.code]
  mov edx, draws + (COUNT + 1) * WORD
  call trial
  jne .ended
  mov eax, HARMLESS
  cmp dword [changed], 0
  je .judge
  mov eax, CHANGES
  jmp .judge
.ended:
  mov dword [changed], 0
  mov eax, TRAPS
  mov ecx, [wide(bx) + case.stops]
  cmp dword [signal], SIGTRAP
  je .place
  mov eax, ILLEGAL
  mov ecx, 1                            ; a fault has the address of the first byte
  cmp dword [signal], SIGILL
  je .place
  mov eax, FAULTS
.place:
  cmp [advance], ecx
  jb .judge
  mov eax, MISSIZED
.judge:
  test [wide(bx) + case.may], eax
  jnz .passed
  mov dword [status], 1
  jmp .tell
.passed:
  test dword [wide(bx) + case.may], TELL
  jz .next
.tell:
  mov edi, line
  mov esi, [wide(bx) + case.text]
  call append
  mov esi, labels
  mov edx, [signal]
  call append_number
  mov edx, [advance]
  call append_number
  mov edx, [changed]
  call append_number
  call print
  mov ebx, [current]
.next:
  add ebx, case_size
  jmp next_case

give_up:
  mov dword [status], 2
finish:
  mov edi, line
  mov esi, [status]
  shl esi, 2
  mov esi, [wide(si) + last_words]
  call append
  call print
  system EXIT, [status]

; Runs the code at EAX in the state at EDX. Returns the case in EBX, and ZF set if the trap at its end was reached.
trial:
  mov [target], eax
  mov [state], edx
  mov [stack_pointer], wide(sp)
  mov wide(ax), [wide(dx) + COUNT * WORD]
  push wide(ax)
  popf
  mov wide(sp), wide(dx)
  load_each REGISTERS
  jmp [target]
resume:
  cld
  mov ebx, [current]
  mov eax, [advance]
  cmp eax, [wide(bx) + case.end]
  jne .done
  cmp dword [signal], SIGTRAP
.done:
  ret

on_signal:
%if BITS == 32
  mov edi, [esp + 4]
  mov edx, [esp + 12]
%endif
  mov [signal], edi
  mov eax, [wide(dx) + AT_IP]
  sub eax, [target]
  mov [advance], eax
  mov esi, [state]
%assign index 0
%rep COUNT
  mov wide(ax), [wide(si) + index * WORD]
  cmp wide(ax), [wide(dx) + AT_REGISTERS + index * WORD]
  je .same %+ index
  or dword [changed], 1 << index
  .same %+ index:
  %assign index index + 1
%endrep
  mov eax, [wide(si) + COUNT * WORD]
  xor eax, [wide(dx) + AT_FLAGS]
  test eax, STATUS_FLAGS
  jz .return
  or dword [changed], FLAGS_CHANGED
.return:
  mov eax, resume
  mov [wide(dx) + AT_IP], wide(ax)
  mov wide(ax), [stack_pointer]
  mov [wide(dx) + AT_SP], wide(ax)
  ret
restorer:
  mov eax, SIGRETURN
  SYSCALL

; Copies the string at ESI to EDI, and leaves ESI at the next string.
append:
  lodsb
  stosb
  test al, al
  jnz append
  dec edi
  ret

; Appends a string, and EDX in hex.
append_number:
  call append
  mov ecx, 8
.digit:
  rol edx, 4
  mov eax, edx
  and eax, 15
  mov al, [wide(ax) + digits]
  stosb
  dec ecx
  jnz .digit
  ret

; Writes the line that ends at EDI.
print:
  mov al, 10
  stosb
  lea ebp, [wide(di) - line]
  system WRITE, 1, line, ebp
  ret

digits:     db "0123456789abcdef"
labels:     db " signal=", 0, " ip=+", 0, " changed=", 0
passed:     db "nopdiff: ok", 0
failed:     db "nopdiff: FAILED", 0
refused:    db "nopdiff: sigaltstack, rt_sigprocmask or rt_sigaction failed", 0
  align 8, db 0
last_words: dd passed, failed, refused, 0
alternate_stack: words signal_stack, 0, DATA + DATA_SIZE - signal_stack
action:     words on_signal, 0x0c000004, restorer ; SA_ONSTACK, SA_RESTORER, SA_SIGINFO
no_signals: dq 0

draws:                                  ; two states, each REGISTERS and the flags
cases equ draws + 2 * (COUNT + 1) * WORD
