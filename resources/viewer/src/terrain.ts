// The quadtree: which tiles a view needs, and the ground at any place.
import type { Tile } from "3d-tiles-renderer/core";
import { TilesRenderer } from "3d-tiles-renderer/three";
import {
  Box3,
  Frustum,
  Matrix4,
  Mesh,
  type MeshStandardMaterial,
  type Object3D,
  type PerspectiveCamera,
  type Ray,
  Vector3,
} from "three";
import { BASE, groundMaterial } from "./look";
import { type Key, Patch, SIDE, spans } from "./patch";
import { depth, lastCol, lastRow, lifted, scene, size, width } from "./scene";
import { heldFile } from "./unpack";

const PIXELS_TO_A_STEP = 2.5; // the most between vertices, before a tile gives way to finer ones
const LEVELS = 10;

interface Seen {
  inView: boolean;
  error: number;
  distanceFromCamera: number;
}

function extrasOf(tile: Tile): { key: Key; heights: [number, number] } {
  return (tile as Tile & { extras: ReturnType<typeof extrasOf> }).extras;
}

export class Terrain extends TilesRenderer {
  /** Tiles at this place are loaded down to the cells, so that its height is exact. */
  probe: Vector3 | null = null;
  private readonly patches = new Map<string, Patch>();
  private readonly frustum = new Frustum();

  constructor(private readonly camera: PerspectiveCamera) {
    super(`./${scene.tileset}`);
    this.errorTarget = PIXELS_TO_A_STEP;
    this.setCamera(camera);
    this.setResolution(camera, 1, 1);
    const isHeld = document.getElementById(scene.tileset) !== null;
    this.registerPlugin({
      fetchData: isHeld ? heldFile : undefined,
      processTileModel: (model: Object3D, tile: Tile) => this.dress(model, extrasOf(tile).key),
    });
    this.addEventListener("dispose-model", ({ tile }) =>
      this.patches.delete(`${extrasOf(tile).key}`),
    );
    this.addEventListener("update-before", () => {
      const { projectionMatrix, matrixWorldInverse } = camera;
      this.frustum.setFromProjectionMatrix(
        new Matrix4().multiplyMatrices(projectionMatrix, matrixWorldInverse),
      );
    });
  }

  /** How many cells lie between the vertices of the finest tile in view. */
  get finestStride(): number {
    return Math.min(...[...this.visibleTiles].map((tile) => 1 << extrasOf(tile).key[0]));
  }

  /** In place of the library's, whose boxes are on the globe and know no exaggeration. */
  calculateTileViewError(tile: Tile, seen: Seen): void {
    const { key, heights } = extrasOf(tile);
    const [[left, right], [top, bottom]] = spans(key);
    const [across, down] = scene.cell;
    const box = new Box3(
      new Vector3(left * across, lifted(heights[0]), top * down),
      new Vector3(right * across, lifted(heights[1]), bottom * down),
    );
    const distance = box.distanceToPoint(this.camera.position);
    const isProbed = this.probe !== null && box.containsPoint(this.probe.clone().setY(box.max.y));
    if (!left || !top || right === lastCol || bottom === lastRow)
      box.min.y = Math.min(box.min.y, BASE);
    const pixels = (innerHeight / 2) * this.camera.projectionMatrix.elements[5];
    const step = (tile.geometricError * scene.metre * pixels) / Math.max(distance, 1e-9);
    seen.inView = isProbed || this.frustum.intersectsBox(box);
    seen.error = isProbed && key[0] ? Math.max(step, 2 * PIXELS_TO_A_STEP) : step;
    seen.distanceFromCamera = distance;
  }

  /** The height and the change, from the finest tile that is loaded. NaN where there is no ground. */
  at(x: number, z: number): [number, number] {
    const [col, row] = [x / scene.cell[0], z / scene.cell[1]];
    if (col >= 0 && row >= 0 && col < lastCol && row < lastRow) {
      for (let level = 0; level < LEVELS; level++) {
        const side = SIDE << level;
        const patch = this.patches.get(
          `${level},${Math.floor(col / side)},${Math.floor(row / side)}`,
        );
        if (patch) return patch.at(col, row);
      }
    }
    return [Number.NaN, 0];
  }

  groundUnder({ x, z }: Vector3): number {
    return lifted(this.at(x, z)[0]);
  }

  /** Where a ray first meets the ground. */
  pick(ray: Ray): Vector3 | null {
    const point = new Vector3();
    const isUnder = (along: number) => ray.at(along, point).y < this.groundUnder(point);
    const reach =
      ray.origin.distanceTo(new Vector3(width / 2, 0, depth / 2)) + size + lifted(scene.heights[1]);
    for (let near = 0, far = this.camera.near; far < reach; near = far, far *= 1.004) {
      if (!isUnder(far)) continue;
      for (let halving = 0; halving < 16; halving++) {
        if (isUnder((near + far) / 2)) far = (near + far) / 2;
        else near = (near + far) / 2;
      }
      // A ray that comes in under the edge has met a wall.
      if (Number.isNaN(this.groundUnder(ray.at(near, point)))) return null;
      return ray.at(far, point);
    }
    return null;
  }

  private dress(model: Object3D, key: Key): void {
    const source = model.getObjectByProperty("isMesh", true) as Mesh<never, MeshStandardMaterial>;
    const patch = new Patch(key, source);
    this.patches.set(`${key}`, patch);
    model
      .clear()
      .add(
        new Mesh(
          patch.geometry((source as Mesh).geometry.index),
          groundMaterial(source.material.map),
        ),
      );
    model.position.set(0, 0, 0);
    model.quaternion.identity();
    model.scale.setScalar(1);
    model.updateMatrix();
  }
}
