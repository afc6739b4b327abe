"""A sky and distance fog, added to the shader with which QGIS finishes each frame.

QGIS has no fog and its skybox is broken. The shader is private, so it is changed only if it has
every name that the addition uses.
"""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import QByteArray, QObject

PROGRAM_CLASS = "Qt3DRender::QShaderProgram"
_CODE = "fragmentShaderCode"
_ORIGINAL = "terrain_smith_original"
_MAIN = "void main()"
_NEEDS = (
    "edlFactor",
    "uniform sampler2D depthTexture;",
    "uniform mat4 invertedCameraProj;",
    "uniform mat4 invertedCameraView;",
    "float linearizeDepth(float",
    "in vec2 texCoord;",
    "out vec4 fragColor;",
)
_ADDITION = """
void main()
{{
  plainMain();
  vec4 onNearPlane = invertedCameraProj * vec4(texCoord * 2.0 - 1.0, -1.0, 1.0);
  vec3 fromEye = normalize(onNearPlane.xyz / onNearPlane.w);
  vec3 ray = normalize(mat3(invertedCameraView) * fromEye);
  float glare = max(dot(ray, vec3({sun[0]:f}, {sun[1]:f}, {sun[2]:f})), 0.0);
  vec3 haze = mix(vec3(0.84, 0.89, 0.94), vec3(1.0, 0.96, 0.88), 0.6 * pow(glare, 6.0));
  float depth = texture(depthTexture, texCoord).r;
  if (depth < 1.0)
  {{
    float thickness = linearizeDepth(depth) / -fromEye.z * {density:e};
    fragColor.rgb = mix(haze, fragColor.rgb, exp(-thickness * sqrt(thickness)));
  }}
  else if ({sky})
  {{
    vec3 above = mix(haze, vec3(0.25, 0.48, 0.82), 1.0 - exp(-4.5 * max(ray.z, 0.0)));
    vec3 below = mix(haze, vec3(0.56, 0.66, 0.76), 1.0 - exp(2.5 * min(ray.z, 0.0)));
    fragColor.rgb = (ray.z > 0.0 ? above : below) + pow(glare, 900.0);
  }}
}}
"""


def set_atmosphere(scene: Any, *, sky: bool, density: float, sun: tuple[float, ...]) -> bool:
    """Fog has `density` per unit of distance. Returns whether the shader could be changed."""
    root = scene
    while root.parent() is not None:
        root = root.parent()
    for program in root.findChildren(QObject):
        if program.metaObject().className() != PROGRAM_CLASS:
            continue
        original = program.property(_ORIGINAL) or program.property(_CODE)
        code = original.data().decode() if isinstance(original, QByteArray) else ""
        if code.count(_MAIN) == 1 and all(name in code for name in _NEEDS):
            addition = _ADDITION.format(sky=str(sky).lower(), density=density, sun=sun)
            program.setProperty(_ORIGINAL, original)
            program.setProperty(
                _CODE, QByteArray((code.replace(_MAIN, "void plainMain()") + addition).encode())
            )
            return True
    return False
