// Files that the page holds itself. It undoes `packed_glb` in the plugin's scene/contents.py.

export async function heldFile(url: string): Promise<Response | ArrayBuffer> {
  const name = url.slice(url.lastIndexOf("/") + 1);
  const text = atob(document.getElementById(name)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const file = new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  );
  return name.endsWith(".json") ? file : joined(await file.arrayBuffer());
}

function joined(packed: ArrayBuffer): ArrayBuffer {
  const [view, glb] = [new DataView(packed), new Uint8Array(packed.byteLength)];
  let written = 0;
  for (let at = 0; at < packed.byteLength; ) {
    const [length, across, down] = [0, 4, 8].map((offset) => view.getUint32(at + offset, true));
    const stored = across ? Math.ceil(length / (2 * across)) * 2 * across : length;
    const part = new Uint8Array(packed, at + 12, stored);
    glb.set((across ? unguessed(part, across, down) : part).subarray(0, length), written);
    written += length;
    at += 12 + stored;
  }
  return glb.buffer.slice(0, written);
}

function unguessed(planes: Uint8Array, across: number, down: number): Uint8Array {
  const words = new Int16Array(planes.length / 2);
  const count = words.length / across;
  for (let channel = 0; channel < across; channel++) {
    for (let item = 0, low = 2 * channel * count; item < count; item++, low++) {
      const folded = planes[low] | (planes[low + count] << 8);
      words[item * across + channel] = (folded >> 1) ^ -(folded & 1);
    }
  }
  for (const lag of [across, down]) {
    for (let at = lag; at < words.length; at++) words[at] += words[at - lag];
  }
  return new Uint8Array(words.buffer);
}
