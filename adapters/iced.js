// A nopdiff target for the decoder of iced-x86.
//   npm install iced-x86@1.21.0 && diffrun check --exec 'node iced.js'
const fs = require("node:fs");
const { Decoder, DecoderOptions, Instruction, Mnemonic } = require("iced-x86");

const instruction = new Instruction();

/**
 * Returns the reply to one decode request.
 * @param {number} mode
 * @param {Uint8Array} code
 * @returns {string}
 */
function decode(mode, code) {
  const decoder = new Decoder(mode, code, DecoderOptions.None);
  decoder.decodeOut(instruction);
  decoder.free();
  if (instruction.isInvalid) return "invalid";
  const { length, mnemonic } = instruction;
  if (mnemonic === Mnemonic.Nop || mnemonic === Mnemonic.Reservednop) return `${length} nop`;
  // An exchange of a register with itself may be a filler. A bare length claims nothing.
  if (mnemonic === Mnemonic.Xchg && instruction.op0Register !== instruction.op1Register) return `${length} effect`;
  return `${length}`;
}

const replies = [];
for (const line of fs.readFileSync(0, "latin1").split("\n")) {
  const [id, op, mode, hex] = line.split(" ");
  if (id) replies.push(`${id} ${op === "decode" ? decode(Number(mode), Buffer.from(hex, "hex")) : "skip"}\n`);
}
process.stdout.write(replies.join(""));
