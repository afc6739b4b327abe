// One tile's lattice of heights, as the plugin's scene/tiles.py lays it out.
import { BufferAttribute, BufferGeometry, type Mesh } from "three";
import { lastCol, lastRow, scene, shown } from "./scene";

export const SIDE = 128;
const VOID = 0xffff;
export type Key = [level: number, col: number, row: number];

/** The first and the last column, and then row, of the centres that a tile spans. */
export function spans([level, col, row]: Key): [number, number][] {
  const side = SIDE << level;
  return [
    [col * side, Math.min((col + 1) * side, lastCol)],
    [row * side, Math.min((row + 1) * side, lastRow)],
  ];
}

export class Patch {
  private readonly cols: number[]; // with those of the ring
  private readonly rows: number[];
  private readonly heights: Float32Array; // above the scene's lowest
  private readonly changes: Float32Array;
  private readonly skirt: number;

  constructor(
    readonly key: Key,
    mesh: Mesh,
  ) {
    const stride = 1 << key[0];
    [this.cols, this.rows] = spans(key).map(([first, last], axis) =>
      Array.from({ length: Math.ceil((last - first) / stride) + 3 }, (_, index) =>
        Math.max(Math.min(first + (index - 1) * stride, axis ? lastRow : lastCol), 0),
      ),
    );
    const { floor, step, skirt, changeStep } = mesh.userData;
    const { position, _height: codes = position, _change: changes } = mesh.geometry.attributes;
    this.skirt = skirt;
    this.heights = new Float32Array(codes.count);
    this.changes = new Float32Array(codes.count);
    this.eachVertex((at, own) => {
      const height = floor - scene.heights[0] + codes.getY(at) * step + (at === own ? 0 : skirt);
      this.heights[at] = codes.getY(at) === VOID ? Number.NaN : height;
      this.changes[at] = changes ? changes.getY(at) * changeStep : 0;
    });
  }

  /** The height as the slider shows it, and the whole change. NaN over a hole. */
  at(col: number, row: number): [number, number] {
    const [[i, across], [j, down]] = [this.between(this.cols, col), this.between(this.rows, row)];
    const first = j * this.cols.length + i;
    const [height, change] = [this.heights, this.changes].map((values) => {
      const [upper, lower] = [first, first + this.cols.length].map(
        (at) => values[at] * (1 - across) + values[at + 1] * across,
      );
      return upper * (1 - down) + lower * down;
    });
    return [scene.heights[0] + height - change * (1 - shown.after.value), change];
  }

  geometry(index: BufferAttribute | null): BufferGeometry {
    const { cols, rows, heights, changes } = this;
    const geometry = new BufferGeometry().setIndex(
      heights.some(Number.isNaN) ? this.walled() : index,
    );
    const [position, slope, lift, uv] = Object.entries({
      position: 3,
      slope: 4,
      lift: 2,
      uv: 2,
    }).map(([name, size]) => {
      const attribute = new BufferAttribute(new Float32Array(heights.length * size), size);
      geometry.setAttribute(name, attribute);
      return attribute;
    });
    const [[left, right], [top, bottom]] = spans(this.key);
    const rise = (
      values: Float32Array,
      own: number,
      step: number,
      places: number[],
      at: number,
    ) => {
      const [back, on] = [+!Number.isNaN(heights[own - step]), +!Number.isNaN(heights[own + step])];
      const run = (places[at + on] - places[at - back]) * scene.cell[+(step > 1)];
      return (run && (values[own + on * step] - values[own - back * step]) / run) || 0;
    };
    this.eachVertex((at, own, i, j) => {
      const isAtBorder =
        at !== own &&
        cols[at % cols.length] === cols[i] &&
        rows[Math.floor(at / cols.length)] === rows[j];
      const isWall = isAtBorder || Number.isNaN(heights[own]);
      position.setXYZ(at, cols[i] * scene.cell[0], heights[own] || 0, rows[j] * scene.cell[1]);
      slope.setXYZW(
        at,
        rise(heights, own, 1, cols, i),
        rise(heights, own, cols.length, rows, j),
        rise(changes, own, 1, cols, i),
        rise(changes, own, cols.length, rows, j),
      );
      lift.setXY(at, changes[own], isWall ? -1 : at === own ? 0 : this.skirt);
      uv.setXY(at, (cols[i] - left) / (right - left), (rows[j] - top) / (bottom - top));
    });
    return geometry;
  }

  /** The triangles with any height, since those that reach into a void are its walls. */
  private walled(): number[] {
    const [across, corners] = [this.cols.length, [] as number[]];
    for (let at = 0; at < this.heights.length - across; at++) {
      if (at % across === across - 1) continue;
      for (const triangle of [
        [at, at + across, at + 1],
        [at + 1, at + across, at + across + 1],
      ]) {
        if (triangle.some((corner) => !Number.isNaN(this.heights[corner])))
          corners.push(...triangle);
      }
    }
    return corners;
  }

  private between(places: number[], place: number): [number, number] {
    const index = Math.min(1 + ((place - places[1]) >> this.key[0]), places.length - 3);
    return [index, (place - places[index]) / (places[index + 1] - places[index])];
  }

  /** With the vertex that it stands at or hangs from, and that one's column and row. */
  private eachVertex(visit: (at: number, own: number, i: number, j: number) => void): void {
    const [across, down] = [this.cols.length, this.rows.length];
    for (let at = 0; at < across * down; at++) {
      const i = Math.min(Math.max(at % across, 1), across - 2);
      const j = Math.min(Math.max(Math.floor(at / across), 1), down - 2);
      visit(at, j * across + i, i, j);
    }
  }
}
