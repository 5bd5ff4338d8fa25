// Command kubecheck reads Kubernetes objects from standard input, and fails on any that does not fit
// the API's types exactly or that names something which is not there. It needs no cluster.
// It is a module of its own, so that areamesh does not depend on Kubernetes.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func main() {
	objects, err := decode(os.Stdin)
	if err == nil {
		err = check(objects)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "kubecheck:", err)
		os.Exit(1)
	}
	fmt.Println(len(objects), "objects fit")
}

func decode(in io.Reader) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(core.AddToScheme(scheme), apps.AddToScheme(scheme), policy.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	decoder := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme, scheme, json.SerializerOptions{Yaml: true, Strict: true})
	for documents := yaml.NewYAMLReader(bufio.NewReader(in)); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) && len(objects) > 0 {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			var head meta.PartialObjectMetadata
			_ = yaml.Unmarshal(document, &head)
			return nil, fmt.Errorf("%s %s: %w", head.Kind, head.Name, err)
		}
		objects = append(objects, object)
	}
}

func check(objects []runtime.Object) (err error) {
	var pods []labels.Set
	for _, object := range objects {
		switch o := object.(type) {
		case *apps.Deployment:
			pods = append(pods, o.Spec.Template.Labels)
			err = errors.Join(err, checkPod(o.Name, o.Spec.Template.Spec, nil), selects(o.Name, o.Spec.Selector, o.Spec.Template.Labels))
		case *apps.StatefulSet:
			for i := range *o.Spec.Replicas {
				pods = append(pods, labels.Merge(o.Spec.Template.Labels, labels.Set{apps.StatefulSetPodNameLabel: fmt.Sprint(o.Name, "-", i)}))
			}
			err = errors.Join(err, checkPod(o.Name, o.Spec.Template.Spec, o.Spec.VolumeClaimTemplates), selects(o.Name, o.Spec.Selector, o.Spec.Template.Labels))
		}
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *core.Service:
			err = errors.Join(err, selects("Service "+o.Name, &meta.LabelSelector{MatchLabels: o.Spec.Selector}, pods...))
			if strings.HasPrefix(o.Name, "gateway-") && !o.Spec.PublishNotReadyAddresses {
				err = errors.Join(err, fmt.Errorf("the Service %s would cut players off while their gateway stops", o.Name))
			}
		case *policy.PodDisruptionBudget:
			err = errors.Join(err, selects("PodDisruptionBudget "+o.Name, o.Spec.Selector, pods...))
		}
	}
	return err
}

func selects(name string, by *meta.LabelSelector, pods ...labels.Set) error {
	selector, err := meta.LabelSelectorAsSelector(by)
	if err == nil && !slices.ContainsFunc(pods, func(pod labels.Set) bool { return selector.Matches(pod) }) {
		err = fmt.Errorf("%s selects no pod", name)
	}
	return err
}

func checkPod(name string, pod core.PodSpec, claims []core.PersistentVolumeClaim) (err error) {
	volumes := map[string]bool{}
	for _, volume := range pod.Volumes {
		volumes[volume.Name] = true
	}
	for _, claim := range claims {
		volumes[claim.Name] = true
	}
	for _, container := range pod.Containers {
		if container.Image == "" || container.ReadinessProbe == nil {
			err = errors.Join(err, fmt.Errorf("%s: container %s lacks an image or a readiness probe", name, container.Name))
		}
		for _, mount := range container.VolumeMounts {
			if !volumes[mount.Name] {
				err = errors.Join(err, fmt.Errorf("%s mounts %s, which is no volume", name, mount.Name))
			}
		}
	}
	return err
}
