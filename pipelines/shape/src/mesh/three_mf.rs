//! The objects that a 3MF builds, with those that Bambu Studio and OrcaSlicer keep in entries of their own.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::str::FromStr;

use glam::{Affine3A, Vec3};
use xmlparser::{ElementEnd, Token, Tokenizer};

use super::MeshFormat::ThreeMf;
use super::package::{Package, entry_name};
use super::scene::flatten;
use super::{Triangle, check_count, moved, triangle_at};
use crate::Error;

const RELATIONSHIPS: &str = "_rels/.rels";
const USUAL_MODEL: &str = "3d/3dmodel.model";

/// An entry's name, and an object's id in that entry.
type Key = (String, u32);

#[derive(Default)]
struct Model {
    unit_mm: f32,
    objects: HashMap<u32, Object>,
    items: Vec<(Key, Affine3A)>,
}

#[derive(Default)]
struct Object {
    /// A modifier or a support blocker, which is not printed.
    is_helper: bool,
    triangles: Vec<Triangle>,
    components: Vec<(Key, Affine3A)>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Triangle>, Error> {
    let mut package = Package::open(bytes)?;
    let name = root_name(&mut package)?;
    let mut triangles_read = 0;
    let mut load = |name: &str| Model::parse(&package.text(name)?, name, &mut triangles_read);
    let root = load(&name)?;
    let (items, to_mm) = (root.items.clone(), Affine3A::from_scale(Vec3::splat(root.unit_mm)));
    let mut models = HashMap::from([(name, root)]);
    let mut triangles = flatten(ThreeMf, items, |(name, id), instance| {
        let model = match models.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let model = load(new.key())?;
                new.insert(model)
            }
        };
        let object =
            model.objects.get(&id).ok_or_else(|| ThreeMf.damaged(format!("object {id} is missing")))?;
        object.components.iter().for_each(|(key, transform)| instance.add_child(key.clone(), *transform));
        if object.is_helper { Ok(()) } else { instance.add_triangles(&object.triangles) }
    })?;
    triangles.iter_mut().for_each(|triangle| *triangle = moved(triangle, &to_mm));
    Ok(triangles)
}

fn root_name(package: &mut Package) -> Result<String, Error> {
    let mut name = USUAL_MODEL.to_owned();
    if package.has(RELATIONSHIPS) {
        for_each_element(&package.text(RELATIONSHIPS)?, |element| {
            if let (Some(kind), Some(target)) = (element.get("Type"), element.get("Target"))
                && kind.ends_with("/3dmodel")
            {
                name = entry_name(target);
            }
            Ok(())
        })?;
    }
    if package.has(&name) { Ok(name) } else { Err(Error::NotAMesh) }
}

impl Model {
    fn parse(xml: &str, own_name: &str, triangles_read: &mut usize) -> Result<Self, Error> {
        let (mut model, mut vertices, mut id) = (Self::default(), Vec::new(), 0);
        for_each_element(xml, |element| {
            match element.name {
                "model" => model.unit_mm = unit_mm(element.get("unit").unwrap_or("millimeter"))?,
                "object" => {
                    id = element.number("id")?;
                    let is_helper = element.get("type") == Some("other");
                    model.objects.insert(id, Object { is_helper, ..Object::default() });
                    vertices.clear();
                }
                "vertex" => {
                    vertices.push(Vec3::new(
                        element.number("x")?,
                        element.number("y")?,
                        element.number("z")?,
                    ));
                }
                "triangle" => {
                    *triangles_read += 1;
                    check_count(*triangles_read)?;
                    let places = [element.number("v1")?, element.number("v2")?, element.number("v3")?];
                    model
                        .objects
                        .entry(id)
                        .or_default()
                        .triangles
                        .push(triangle_at(&vertices, places, ThreeMf)?);
                }
                "component" => {
                    model.objects.entry(id).or_default().components.push(element.reference(own_name)?)
                }
                "item" => model.items.push(element.reference(own_name)?),
                _ => {}
            }
            Ok(())
        })?;
        Ok(model)
    }
}

fn unit_mm(unit: &str) -> Result<f32, Error> {
    Ok(match unit {
        "micron" => 0.001,
        "millimeter" => 1.0,
        "centimeter" => 10.0,
        "inch" => 25.4,
        "foot" => 304.8,
        "meter" => 1000.0,
        _ => return Err(ThreeMf.damaged("its unit is not one of the standard's")),
    })
}

/// A start tag, with no regard for namespaces.
#[derive(Default)]
struct Element<'a> {
    name: &'a str,
    attributes: Vec<(&'a str, &'a str)>,
}

fn for_each_element(xml: &str, mut visit: impl FnMut(&Element) -> Result<(), Error>) -> Result<(), Error> {
    let mut element = Element::default();
    for token in Tokenizer::from(xml) {
        match token.map_err(|_| ThreeMf.damaged("its XML is not valid"))? {
            Token::ElementStart { local, .. } => {
                element.name = local.as_str();
                element.attributes.clear();
            }
            Token::Attribute { local, value, .. } => {
                element.attributes.push((local.as_str(), value.as_str()))
            }
            Token::ElementEnd { end: ElementEnd::Open | ElementEnd::Empty, .. } => visit(&element)?,
            _ => {}
        }
    }
    Ok(())
}

impl Element<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    fn number<Number: FromStr>(&self, name: &str) -> Result<Number, Error> {
        let number = self.get(name).and_then(|value| value.trim().parse().ok());
        number.ok_or_else(|| ThreeMf.damaged(format!("the `{name}` of a `{}` is not a number", self.name)))
    }

    /// The object that a component or a build item uses, and where it puts it.
    fn reference(&self, own_name: &str) -> Result<(Key, Affine3A), Error> {
        let name = self.get("path").map_or_else(|| own_name.to_owned(), entry_name);
        let transform = match self.get("transform") {
            None => Affine3A::IDENTITY,
            Some(text) => {
                let numbers: Option<Vec<f32>> =
                    text.split_whitespace().map(|word| word.parse().ok()).collect();
                let columns = numbers.and_then(|numbers| numbers.try_into().ok());
                Affine3A::from_cols_array(
                    &columns.ok_or_else(|| ThreeMf.damaged("a transform is not 12 numbers"))?,
                )
            }
        };
        Ok(((name, self.number("objectid")?), transform))
    }
}
