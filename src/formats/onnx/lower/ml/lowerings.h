// The operators of the domain ai.onnx.ml, which scikit-learn, XGBoost and LightGBM export. Their strings have become
// integers by now: see formats/onnx/labels.h. Where the specification leaves a case open, they follow ONNX Runtime.
#pragma once

#include "formats/onnx/lower/node_lowering.h"

namespace edgewise::onnx {

// features.cpp
Lower lower_array_feature_extractor, lower_binarizer, lower_feature_vectorizer, lower_imputer, lower_label_encoder,
    lower_normalizer, lower_one_hot_encoder, lower_scaler;

// linear_models.cpp
Lower lower_cdist, lower_linear_classifier, lower_linear_regressor, lower_svm_classifier, lower_svm_regressor;

// trees.cpp
Lower lower_tree_ensemble, lower_tree_ensemble_classifier, lower_tree_ensemble_regressor;

// scores.cpp
/// Passes its matrix on, once the rewrite has noted the keys.
Lower lower_zip_map;
/// For one that the rewrite did not reach.
Lower refuse_zip_map;
/// An int64 constant from the attributes "values" and "shape", for a tensor of strings.
Lower lower_label_constant;

}  // namespace edgewise::onnx
