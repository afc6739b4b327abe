// Light, sky, haze and the ground's colours.
import { Color, DoubleSide, Mesh, PlaneGeometry, ShaderMaterial, type Texture } from "three";
import { scene, shown, size } from "./scene";

/** The height of the foot of the walls around the scene. */
export const BASE = -0.02 * size;

const float = (value: number) => value.toExponential(7);
const colour = (name: string) => `vec3(${new Color(name).toArray().map(float)})`;
const relief = scene.heights[1] - scene.heights[0] || 1;
// Gentle ground is shaded as if it were steeper, or it would show no form.
const boldness = Math.min(Math.max((0.2 * size) / (relief * scene.zFactor), 1), 4);
// The sun is low in the west, across the first view.
const bearing = scene.north + (280 * Math.PI) / 180;

const AIR = `
const vec3 SUN = normalize(vec3(${float(Math.sin(bearing))}, 0.72, ${float(-Math.cos(bearing))}));

vec3 sky(vec3 way) {
  vec3 horizon = ${colour("#e3ebf0")};
  vec3 above = mix(horizon, ${colour("#5f9bd8")}, 1.0 - exp(-3.5 * max(way.y, 0.0)));
  vec3 below = mix(horizon, ${colour("#9fb2c4")}, 1.0 - exp(2.0 * min(way.y, 0.0)));
  float glow = pow(max(dot(way, SUN), 0.0), 24.0);
  return (way.y > 0.0 ? above : below) + vec3(0.5, 0.4, 0.25) * glow;
}`;

const GROUND_VERTEX = `
uniform float exaggeration, after;
attribute vec4 slope; // of the ground and of the change, along x and z
attribute vec2 lift; // the change; and a skirt's depth, or -1 for a wall
varying vec3 place;
varying vec2 grade, spot;
varying float height, change, wall;

void main() {
  change = lift.x * after;
  height = position.y - lift.x + change;
  grade = (slope.xy - slope.zw * (1.0 - after)) * ${float(scene.zFactor)};
  wall = float(lift.y < 0.0);
  float up = (height - lift.y) * ${float(scene.zFactor)} * exaggeration;
  if (lift.y > 0.0) up = max(up, ${float(BASE)});
  place = vec3(position.x, mix(up, ${float(BASE)}, wall), position.z);
  spot = uv;
  gl_Position = projectionMatrix * viewMatrix * vec4(place, 1.0);
}`;

const tints = scene.colours.slice(1).map(([at, name], index) => {
  const from = scene.colours[index][0];
  return `tint = mix(tint, ${colour(name)}, clamp((share - ${float(from)}) / ${float(at - from)}, 0.0, 1.0));`;
});

const GROUND_FRAGMENT = `${AIR}
uniform float exaggeration, cutFill;
uniform sampler2D map;
varying vec3 place;
varying vec2 grade, spot;
varying float height, change, wall;

// Faint, and gone where they would crowd together or where the ground is level with one.
float contours() {
  float level = (height + ${float(scene.heights[0] % scene.interval)}) / ${float(scene.interval)};
  float spacing = fwidth(level);
  float line = 1.0 - smoothstep(0.0, 1.1 * spacing, abs(fract(level + 0.5) - 0.5));
  return spacing < 1e-3 ? 0.0 : line * (1.0 - smoothstep(0.08, 0.25, spacing));
}

vec3 groundColour(float worked) {
#ifdef TEXTURED
  return texture2D(map, spot).rgb * (1.0 - ${float(scene.hasContours ? 0.35 : 0)} * contours());
#else
  float share = height / ${float(relief)};
  vec3 tint = ${colour(scene.colours[0][1])};
  ${tints.join("\n")}
  tint = mix(tint, ${colour("#a39585")}, 0.7 * smoothstep(0.45, 1.0, length(grade)));
  return 0.8 * mix(tint, ${colour("#cdb48e")}, 0.8 * worked) * (1.0 - 0.2 * contours());
#endif
}

void main() {
  vec3 normal = normalize(vec3(-grade.x, 1.0 / max(exaggeration, ${float(boldness)}), -grade.y));
  vec3 face = normalize(cross(dFdx(place), dFdy(place)));
  float depth = abs(change) / ${float(scene.changes?.deepest || 1)};
  float worked = smoothstep(0.0, 0.004, depth);
  vec3 albedo = groundColour(worked);
  vec3 dye = change < 0.0 ? ${colour(scene.cutColour)} : ${colour(scene.fillColour)};
  albedo = mix(albedo, mix(vec3(0.6), dye, 0.3 + 0.7 * sqrt(min(depth, 1.0))), cutFill * worked);
  if (wall > 1e-4) {
    normal = face;
    albedo = mix(${colour("#cdb59a")}, ${colour("#9c8874")}, wall);
  }
  vec3 light = vec3(1.3, 1.2, 1.02) * max(dot(normal, SUN), 0.0);
  // The sky, and a little from the south, so that slopes in shadow keep their form.
  light = 0.86 * light + vec3(0.16, 0.2, 0.29) * (0.4 + 0.6 * normal.y);
  light += vec3(0.2, 0.21, 0.23) * max(dot(normal, normalize(vec3(-0.25, 0.55, 0.8))), 0.0);
  // Thicker along the ground than down through it.
  vec3 sight = (place - cameraPosition) / ${float(size)};
  float haze = 0.55 * (1.0 - exp(-1.2 * length(sight))) * pow(1.0 - abs(normalize(sight).y), 3.0);
  gl_FragColor = vec4(mix(albedo * light, ${colour("#c9d9e8")}, haze), 1.0);
  #include <colorspace_fragment>
}`;

export function groundMaterial(map: Texture | null): ShaderMaterial {
  if (map) map.anisotropy = 8;
  const material = new ShaderMaterial({
    uniforms: { ...shown, map: { value: map } },
    defines: map ? { TEXTURED: 1 } : {},
    vertexShader: GROUND_VERTEX,
    fragmentShader: GROUND_FRAGMENT,
    side: DoubleSide,
  });
  return Object.assign(material, { map }); // where the tiles' cache looks for what to free
}

export function skyDome(): Mesh {
  const material = new ShaderMaterial({
    depthWrite: false,
    vertexShader: `
      varying vec3 way;
      void main() {
        way = vec3(position.xy / vec2(projectionMatrix[0].x, projectionMatrix[1].y), -1.0) * mat3(viewMatrix);
        gl_Position = vec4(position.xy, 1.0, 1.0);
      }`,
    fragmentShader: `${AIR}
      varying vec3 way;
      void main() {
        gl_FragColor = vec4(sky(normalize(way)), 1.0);
        #include <colorspace_fragment>
      }`,
  });
  return Object.assign(new Mesh(new PlaneGeometry(2, 2), material), {
    frustumCulled: false,
    renderOrder: 1,
  });
}
