"""Writing the features that QGIS shows to a file: from memory, selected, filtered or unsaved."""

from __future__ import annotations

from qgis.core import (
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsVectorFileWriter,
)

from .child import CancelledError


def export_features(
    source: QgsProcessingFeatureSource,
    name: str,
    class_field: str | None,
    context: QgsProcessingContext,
    feedback: QgsProcessingFeedback,
) -> str:
    """With all their fields; or with `class_field` alone, as `class`; or, if that is "", none."""
    fields = source.fields() if class_field is None else QgsFields()
    if class_field:
        if source.fields().lookupField(class_field) < 0:
            raise QgsProcessingException(f"{source.sourceName()} has no field {class_field}.")
        field = QgsField(source.fields().at(source.fields().lookupField(class_field)))
        field.setName("class")
        fields.append(field)
    path: str = QgsProcessingUtils.generateTempFilename(f"{name.lower()}.gpkg")
    settings = QgsVectorFileWriter.SaveVectorOptions()
    settings.driverName = "GPKG"
    # A field called fid need not be unique, and is the user's to keep.
    settings.layerOptions = ["FID=rsgeo_row", "GEOMETRY_NAME=rsgeo_shape", "SPATIAL_INDEX=NO"]
    writer = QgsVectorFileWriter.create(
        path, fields, source.wkbType(), source.sourceCrs(), context.transformContext(), settings
    )
    as_they_are = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    for feature in source.getFeatures(QgsFeatureRequest(), as_they_are):
        if feedback.isCanceled():
            raise CancelledError
        copy = QgsFeature(fields)
        copy.setGeometry(feature.geometry())
        kept = [feature[class_field]] if class_field else []
        copy.setAttributes(feature.attributes() if class_field is None else kept)
        if not writer.addFeature(copy):
            raise QgsProcessingException(
                f"Can't export {source.sourceName()}: {writer.errorMessage()}"
            )
    del writer  # which closes the file
    return path
